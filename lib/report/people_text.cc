#include "lib/report/people_text.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/report/markdown.h"
#include "lib/report/presentation.h"
#include "lib/report/terminal.h"

namespace gpuprof::impl {
namespace {

using Notes = std::vector<std::string>;

bool Lists(const Notes& notes, const std::string& note) {
  return std::find(notes.begin(), notes.end(), note) != notes.end();
}

// Printable, and empty if the row has no text in that column.
std::string TextIn(const Table& table, const std::vector<Cell>& row, std::string_view column) {
  for (std::size_t i = 0; i < std::min(table.columns.size(), row.size()); ++i) {
    const auto* text = std::get_if<std::string>(&row[i]);
    if (text != nullptr && table.columns[i].name == column) return Printable(*text);
  }
  return "";
}

// Headings, paragraphs and rows, for a terminal or as Markdown.
class Page {
 public:
  Page(const Style& style, TextSink out)
      : style_(style), markdown_(style.format == Format::kMarkdown), out_(out) {}

  void Paragraph(const std::string& text) {
    Block(markdown_ ? MarkdownText(text) + "\n" : Wrap(text, style_.width, "", ""));
  }

  // `state` follows the title.
  void Section(const Table& table, const Notes& notes, const std::string& state = "") {
    Heading(absl::StrCat(Printable(table.title), " (", Printable(table.name), ")", state));
    const Presentation& presentation = PresentationOf(table);
    const bool regrouped = !markdown_ && presentation.terminal &&
                           presentation.terminal->stand_for == Fingerprint(table.rows);
    if (presentation.answer) AnswerLines(*presentation.answer);
    // In a summary, the overview is its sentences alone.
    const bool in_summary = presentation.answer && presentation.answer->gaps_of_summary;
    const bool has_rows = regrouped ? !presentation.terminal->rows.empty() : HasRows(table);
    if (has_rows && !in_summary) {
      if (presentation.answer || markdown_) out_("\n");
      if (markdown_) {
        WriteMarkdownRows(table, style_, out_);
      } else if (table.name == "findings") {
        FindingsTable(table);
      } else {
        LayOut(table, regrouped ? StreamOf(presentation.terminal->rows) : RowsOf(table), style_,
               out_);
      }
    }
    for (const std::string& note : notes) {
      const bool replaced = regrouped && note == presentation.cut_note;
      if (!replaced && !IsInAnswer(presentation, note)) Note(note);
    }
    if (regrouped && !presentation.terminal->cut_note.empty())
      Note(presentation.terminal->cut_note);
  }

  void Findings(const std::vector<Finding>& findings) {
    if (findings.empty()) return;
    Heading("Findings");
    if (markdown_) out_("\n");
    int number = 0;
    for (const Finding& finding : findings) {
      const std::string bullet = absl::StrCat(" ", ++number, ". ");
      const std::string indent(bullet.size(), ' ');
      Item(bullet, HeadlineOf(finding) + ".");
      Item(indent, finding.evidence);
      Item(indent, "Fix: " + finding.fix);
    }
  }

 private:
  static bool IsInAnswer(const Presentation& presentation, const std::string& note) {
    if (!presentation.answer) return false;
    if (note == presentation.answer->findings_note) return true;
    const std::vector<Answer::Line>& lines = presentation.answer->lines;
    return std::any_of(lines.begin(), lines.end(),
                       [&](const Answer::Line& line) { return line.AsNote() == note; });
  }

  // An empty line parts it from the one before.
  void Block(const std::string& text) {
    if (std::exchange(begun_, true)) out_("\n");
    out_(text);
  }
  void Heading(const std::string& text) {
    Block(markdown_ ? "### " + MarkdownText(text) + "\n" : Wrap(text, style_.width, "", ""));
  }
  void Item(const std::string& bullet, const std::string& text) {
    out_(markdown_ ? bullet + MarkdownText(text) + "\n"
                   : Wrap(text, style_.width, bullet, std::string(bullet.size(), ' ')));
  }
  void Note(const std::string& note) {
    out_(markdown_ ? "\n" + MarkdownText(note) + "\n" : Wrap(note, style_.width, " ", "   "));
  }

  // A sentence that was shortened to fit its column says nothing, so it follows the table whole.
  void FindingsTable(const Table& table) {
    const std::string drawn = LayOut(table, style_);
    out_(drawn);
    const auto is_cut = [&](const std::vector<Cell>& row) {
      return !Contains(drawn, TextIn(table, row, "Evidence")) ||
             !Contains(drawn, TextIn(table, row, "Fix"));
    };
    if (std::none_of(table.rows.begin(), table.rows.end(), is_cut)) return;
    out_("\n");
    int number = 0;
    for (const std::vector<Cell>& row : table.rows) {
      const std::string bullet = absl::StrCat(" ", ++number, ". ");
      Item(bullet, absl::StrCat(TextIn(table, row, "Kind"), ": ", TextIn(table, row, "Evidence")));
      Item(std::string(bullet.size(), ' '), "Fix: " + TextIn(table, row, "Fix"));
    }
  }

  void AnswerLines(const Answer& answer) {
    std::size_t widest = 0;
    for (const Answer::Line& line : answer.lines) widest = std::max(widest, line.label.size());
    if (markdown_ && !answer.lines.empty()) out_("\n");
    for (const Answer::Line& line : answer.lines) {
      if (markdown_) {
        Item("- ", line.AsNote());
      } else {
        Item(" " + line.label + std::string(widest + 2 - line.label.size(), ' '), line.text);
      }
    }
  }

  const Style& style_;
  bool markdown_;
  TextSink out_;
  bool begun_ = false;
};

// A gap's note without the sources that lead it: "Kernels: partial. Records were dropped."
std::string_view CauseOfGap(std::string_view note) {
  return note.substr(std::min(note.size(), note.find(": ")));
}

// Says each note of a summary under the first table that it concerns. Later ones only bear their
// state in their titles.
class SummaryWriter {
 public:
  SummaryWriter(Page& page, const Notes& gaps) : page_(page), gaps_(gaps) {}

  void Add(const Table& table) {
    const Presentation& presentation = PresentationOf(table);
    Notes fresh;
    for (const std::string& note : table.notes) {
      const std::string& said = Lists(presentation.gap_notes, note) ? WithAllSources(note) : note;
      if (note != presentation.no_data_note && said_.insert(said).second) fresh.push_back(said);
    }
    std::string state;
    if (table.state == CoverageState::kPartial) {
      state = table.rows.empty() ? ": partial, and nothing was recorded" : ": partial";
    } else if (table.state != CoverageState::kComplete) {
      state = table.rows.empty() ? ": no data" : absl::StrCat(": ", NameOf(table.state));
    }
    const bool says_something = !table.rows.empty() || !fresh.empty() || !state.empty();
    if (says_something) page_.Section(table, fresh, state);
  }

 private:
  [[nodiscard]] const std::string& WithAllSources(const std::string& note) const {
    const auto same = std::find_if(gaps_.begin(), gaps_.end(), [&](const std::string& gap) {
      return CauseOfGap(gap) == CauseOfGap(note);
    });
    return same != gaps_.end() ? *same : note;
  }

  Page& page_;
  const Notes& gaps_;
  std::set<std::string> said_;
};

void WriteSummary(const Report& report, const Table& overview, Page& page) {
  SummaryWriter writer(page, *PresentationOf(overview).answer->gaps_of_summary);
  // The first note is the heading.
  if (!report.notes.empty()) page.Paragraph(report.notes.front());
  writer.Add(overview);
  page.Findings(report.findings);
  for (std::size_t i = 1; i < report.notes.size(); ++i) page.Paragraph(report.notes[i]);
  // API calls lead the tables that programs read, but start-up fills them, so people get them last.
  for (const bool calls : {false, true}) {
    for (const Table& table : report.tables) {
      if (&table != &overview && (table.name == "cuda_api_sum") == calls) writer.Add(table);
    }
  }
}

}  // namespace

std::string HeadlineOf(const Finding& finding) {
  std::string text = Printable(finding.kind);
  if (!finding.range.empty()) absl::StrAppend(&text, " in range ", Quoted(finding.range));
  if (!finding.location.empty()) absl::StrAppend(&text, " at ", Printable(finding.location));
  if (finding.saving_ns > 0) absl::StrAppend(&text, ", saves about ", HumanTime(finding.saving_ns));
  return text;
}

void WriteForPeople(const Table& table, const Style& style, TextSink out) {
  Page page(style, out);
  page.Section(table, table.notes);
  if (const auto& answer = PresentationOf(table).answer) page.Findings(answer->findings);
}

void WriteForPeople(const Report& report, const Style& style, TextSink out) {
  Page page(style, out);
  if (!report.status.ok()) page.Paragraph(report.status.ToString());
  for (const Table& table : report.tables) {
    const auto& answer = PresentationOf(table).answer;
    if (!answer || !answer->gaps_of_summary) continue;
    return WriteSummary(report, table, page);
  }
  for (const std::string& note : report.notes) page.Paragraph(note);
  for (const Table& table : report.tables) page.Section(table, table.notes);
  page.Findings(report.findings);
}

}  // namespace gpuprof::impl
