#include "tests/generator/plan.h"

#include <iostream>

#include "absl/strings/numbers.h"

namespace gpuprof::generator {
namespace {

constexpr char kUsage[] =
    R"(Runs seeded CUDA programs, and holds gpuprof's verdicts against their own counts.

  --seed N             the first seed
  --count N            how many programs
  --jobs N             how many processes at once
  --seconds N          begin no program after this time
  --shrink-seconds N   then shrink failures for at most this time
  --watchdog N         the seconds that one program may take
  --least-decided P    the percentage of checks that must be decided, without limited features
  --with A,B           give every program these features
  --without A,B        give no program these
  --out FOLDER         where failures go; it must be new or empty
  --print              print the programs, and run nothing

Features: )";

bool Read(const std::string& text, Features& features) {
  const std::optional<Features> parsed = ParseFeatures(text);
  features |= parsed.value_or(Features());
  return parsed.has_value();
}

bool Set(Plan& plan, const std::string& flag, const std::string& value) {
  if (flag == "--seed") return absl::SimpleAtoi(value, &plan.first_seed);
  if (flag == "--count") return absl::SimpleAtoi(value, &plan.count) && plan.count > 0;
  if (flag == "--jobs") return absl::SimpleAtoi(value, &plan.jobs) && plan.jobs > 0;
  if (flag == "--seconds") return absl::SimpleAtoi(value, &plan.seconds);
  if (flag == "--shrink-seconds") return absl::SimpleAtoi(value, &plan.shrink_seconds);
  if (flag == "--watchdog") return absl::SimpleAtoi(value, &plan.watchdog_seconds);
  if (flag == "--least-decided") return absl::SimpleAtod(value, &plan.least_decided);
  if (flag == "--with") return Read(value, plan.mix.with);
  if (flag == "--without") return Read(value, plan.mix.without);
  if (flag != "--out") return false;
  plan.out = value;
  return true;
}

}  // namespace

std::optional<Plan> ParseArguments(int argc, char** argv, Plan plan) {
  for (int i = 1; i < argc; ++i) {
    const std::string flag = argv[i];
    if (flag == "--print") {
      plan.only_print = true;
    } else if (i + 1 == argc || !Set(plan, flag, argv[++i])) {
      if (flag != "--help") std::cerr << "Bad flag or value: " << flag << "\n\n";
      std::cerr << kUsage << NamesOf(Features().set())
                << "\nLimited: " << NamesOf(LimitedFeatures()) << '\n';
      return std::nullopt;
    }
  }
  return plan;
}

}  // namespace gpuprof::generator
