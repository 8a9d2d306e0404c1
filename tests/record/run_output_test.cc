// `gpuprof run` loses no trace, and says truly what it wrote.

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

using Words = std::vector<std::string>;

std::string Program() { return Built("bin/standin_program"); }

// `before` are variables, or a command that runs the rest.
Finished Overwrite(const Words& program, Words before = {}) {
  before.insert(before.end(),
                {Built("bin/gpuprof"), "run", "-q", "--overwrite", "-o", "t.gpuprof", "--"});
  before.insert(before.end(), program.begin(), program.end());
  return Run(before);
}

TEST_CASE("an old trace outlives a job that did not start or record") {
  const Scratch scratch;
  REQUIRE(Overwrite({Program()}).code == 0);
  const std::string old = ReadFile("t.gpuprof");
  for (const Words& program :
       {Words{"./typo"}, Words{"false"}, Words{Program(), "idle"},
        Words{"env", "STANDIN_FAULT=fail cuptiSubscribe 39", Program(), "exit"},
        Words{"env", "GPUPROF_CAPTURE=range:never", Program(), "exit"}}) {
    CAPTURE(program);
    CHECK_HAS(Overwrite(program).err, "t.gpuprof\" is still the earlier file");
    CHECK(ReadFile("t.gpuprof") == old);
  }
  CHECK(Overwrite({"sh", "-c", "kill -KILL $PPID"}).code < 0);
  CHECK(ReadFile("t.gpuprof") == old);
}

TEST_CASE("a new trace replaces the old one, for each rank too") {
  const Scratch scratch;
  for (const std::string kernels : {"2", "5"}) {
    const Finished run = Overwrite({Program(), "work", kernels});
    CHECK_HAS(run.err, "/t.gpuprof\n");
    CHECK_LACKS(run.err, "earlier");
    Overwrite(
        {"env", "OMPI_COMM_WORLD_RANK=1", "OMPI_COMM_WORLD_SIZE=2", Program(), "work", kernels});
  }
  CHECK(scratch.Files() == Words{"t.gpuprof", "t.rank1.gpuprof"});
  GPUPROF_CHECK(MustLoad("t.gpuprof"), Kernels().Count() == 5);
  GPUPROF_CHECK(MustLoad("t.rank1.gpuprof"), Kernels().Count() == 10);
}

TEST_CASE("a job may remove the old trace itself") {
  const Scratch scratch;
  WriteFile("t.gpuprof", "old");
  const std::string err = Overwrite({"sh", "-c", "rm t.gpuprof; \"$0\"", Program()}).err;
  CHECK_HAS(err, "/t.gpuprof\n");
  CHECK_LACKS(err, "earlier");
  CHECK(scratch.Files() == Words{"t.gpuprof"});
}

TEST_CASE("without --overwrite, a rank's old trace is kept and the user is told") {
  const Scratch scratch;
  WriteFile("t.rank1.gpuprof", "precious");
  const Finished run = Gpuprof({"run", "-q", "-o", "t.gpuprof", "env", "OMPI_COMM_WORLD_RANK=1",
                                "OMPI_COMM_WORLD_SIZE=2", Program()});
  CHECK_HAS(run.err, "existed already, and was kept");
  CHECK(ReadFile("t.rank1.gpuprof") == "precious");
  CHECK(scratch.Files().size() == 2);
}

TEST_CASE("the name goes to the process with GPU work, and a helper gets no row or lane") {
  const Scratch scratch;
  const Finished run = Gpuprof({"run", "-o", "t.gpuprof", Program(), "helper"});
  GPUPROF_CHECK(MustLoad("t.gpuprof"), Kernels().Count() == 1);
  CHECK_LACKS(run.err, "partial");
  CHECK(MustTabulate(MustLoad("."), "rank_sum").rows.size() == 1);
  CHECK_LACKS(Gpuprof({"timeline", "."}).out, "process");
}

TEST_CASE("an output that cannot be written is refused before the job starts") {
  const Scratch scratch;
  WriteFile("file", "");
  REQUIRE(Run({"ln", "-s", "nowhere", "dangling"}).code == 0);
  for (const std::string& output :
       Words{"no/t-%p.gpuprof", "no-%p/t.gpuprof", "no/t-%h-%r.gpuprof", "file/t-%p.gpuprof",
             "file/%p/", "file/job/", "dangling", std::string(300, 'x')}) {
    CAPTURE(output);
    const Finished run = Gpuprof({"run", "--overwrite", "-o", output, "echo", "started"});
    CHECK(run.code == 2);
    CHECK(run.out.empty());
    CHECK_HAS(run.err, "Cannot write");
  }
  CHECK(scratch.Files() == Words{"dangling", "file"});
  // Through a pipe, since the limit holds for standard error too.
  CHECK_HAS(
      Run({"sh", "-c", "(ulimit -f 0; \"$0\" run echo started) 2>&1 | cat", Built("bin/gpuprof")})
          .out,
      "ulimit -f");
  CHECK(Gpuprof({"run", "-q", "-o", "new/%p/", Program()}).code == 0);
  CHECK(scratch.Files() == Words{"dangling", "file", "new"});
}

TEST_CASE("loss is named under -q, and a whole trace gets one line") {
  const Scratch scratch;
  const std::string whole = Overwrite({Program()}).err;
  CHECK(whole.find('\n') == whole.size() - 1);
  CHECK_LACKS(whole, "incomplete");

  const std::string lossy = Overwrite({Program(), "work", "4"}, {"STANDIN_FAULT=lose kernels"}).err;
  CHECK_HAS(lossy, "t.gpuprof, which is incomplete");
  CHECK_HAS(lossy, "4 launches have no GPU record");

  const std::string cut =
      Overwrite({Program(), "work", "5000"}, {"sh", "-c", "ulimit -f 8; exec \"$@\"", "sh"}).err;
  CHECK_HAS(cut, "which is incomplete. It may have reached the limit on file size");

  CHECK_HAS(Gpuprof({"run", "-q", "-o", "gone", "sh", "-c", "\"$0\"; rm gone", Program()}).err,
            "trace is lost");
}

TEST_CASE("a trace that its process withdrew is not reported") {
  const Scratch scratch;
  const std::string log = R"(printf '+/a\0+/b\0-/a\0' >>"$GPUPROF_INTERNAL_RUN_LOG")";
  const std::string err = Gpuprof({"run", "bash", "-c", log}).err;
  CHECK_HAS(err, "\"/b\"");
  CHECK_LACKS(err, "\"/a\"");
}

TEST_CASE("a lone trace without GPU work takes a name that is free") {
  const Scratch scratch;
  Gpuprof({"run", "-o", "t.gpuprof", "--capture", "range:never", Program(), "exit"});
  CHECK(scratch.Files() == Words{"t.gpuprof"});
}

TEST_CASE("run --detach tells the recorder") {
  const Scratch scratch;
  CHECK(Gpuprof({"run", "--detach", "printenv", "GPUPROF_DETACH"}).out == "1\n");
  CHECK(Gpuprof({"run", "printenv", "GPUPROF_DETACH"}).out.empty());
}

TEST_CASE("a program that starts CUDA and then execs another keeps that one's work") {
  const Scratch scratch;
  CHECK_LACKS(Overwrite({Program(), "exec"}).err, "exists already");
  GPUPROF_CHECK(MustLoad("t.gpuprof"), Kernels().Count() == 5);
}

TEST_CASE("a quiet run tells of a damaged trace") {
  const Scratch scratch;
  const Finished run = Overwrite({"sh", "-c", "\"$0\" exit && echo noise >>t.gpuprof", Program()});
  CHECK_HAS(run.err, "which is incomplete");
  CHECK_HAS(run.err, "is cut or damaged");
}

}  // namespace
}  // namespace gpuprof::testing
