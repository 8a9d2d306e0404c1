// A program under `gpuprof run` gets the signals, and gives the status, that it would without it.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

// In a session of its own, so that the group is gpuprof and the program alone.
Finished InOwnGroup(const std::string& mode, int number) {
  return Run({"setsid", Built("bin/gpuprof"), "run", "-q", "--", Built("bin/standin_program"), mode,
              std::to_string(number)});
}

// $0 is gpuprof, and $1 the program.
Finished Shell(const std::string& script) {
  return Run({"bash", "-c", script, Built("bin/gpuprof"), Built("bin/standin_program")});
}

TEST_CASE("a signal arrives once, whether it is sent to run or to its group") {
  const Scratch scratch;
  const std::string mode = GENERATE("to-group", "to-parent", "to-old-group");
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGUSR2, SIGWINCH, SIGXCPU, SIGRTMIN + 1}) {
    CAPTURE(mode, number);
    const Finished run = InOwnGroup(mode, number);
    CHECK(run.out == "1 done\n");
    CHECK(run.code == 0);
  }
}

TEST_CASE("run stops and goes on with the program") {
  const Scratch scratch;
  const Finished shell = InChild([] {
    const pid_t run = fork();
    if (run == 0) {
      setpgid(0, 0);
      std::signal(SIGTSTP, SIG_DFL);
      execl(Built("bin/gpuprof").c_str(), "gpuprof", "run", Built("bin/standin_program").c_str(),
            "stop", nullptr);
      _exit(1);
    }
    int status = 0;
    waitpid(run, &status, WUNTRACED);
    if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTSTP) _exit(2);
    kill(run, SIGCONT);
    waitpid(run, &status, 0);
    _exit(WEXITSTATUS(status));
  });
  CHECK(shell.code == 43);
}

TEST_CASE("killing run kills the program, and leaves no file") {
  const Scratch scratch;
  // cat ends only when the program has.
  const Finished run = Shell(
      "TMPDIR=$PWD \"$0\" run -- sh -c 'kill -KILL $PPID; read line; echo alive' < <(sleep 5) | "
      "cat");
  CHECK(run.out.empty());
  CHECK(scratch.Files().empty());
}

TEST_CASE("trouble with run's own output does not change the status") {
  const Scratch scratch;
  // Standard error is a pipe whose reader has ended.
  CHECK(Shell("exec 3> >(:); wait $!; \"$0\" run -- \"$1\" exit 7 2>&3").code == 7);
  CHECK(Shell("\"$0\" run -- \"$1\" exit 7 2>/dev/full").code == 7);
  CHECK(Shell("\"$0\" run -- \"$1\" exit 7 <&- >&- 2>&-").code == 7);
  CHECK(scratch.Files().size() == 3);
}

TEST_CASE("the program inherits the signal settings and descriptors that run was given") {
  const Scratch scratch;
  for (const std::string probe :
       {"grep -E '^Sig(Blk|Ign)' /proc/self/status", "ls /proc/self/fd"}) {
    const std::string setup = "trap '' HUP CHLD; exec <&- ";
    const std::string plain = Shell(setup + probe).out;
    CHECK_FALSE(plain.empty());
    CHECK(Shell(setup + "\"$0\" run -- " + probe).out == plain);
  }
}

TEST_CASE("a program that cannot start gives a shell's status") {
  const Scratch scratch;
  WriteFile("plain", "exit 5\n");
  CHECK(Gpuprof({"run", "./absent"}).code == 127);
  CHECK(Gpuprof({"run", "./plain"}).code == 126);
  CHECK(Shell("PATH=$PWD \"$0\" run plain").code == 126);
  CHECK(Shell("chmod +x plain; \"$0\" run ./plain").code == 5);
}

}  // namespace
}  // namespace gpuprof::testing
