"""What happens once in a process: importing, finding NVTX and CUPTI, forking."""

import os
import shutil
import subprocess
import sys
import textwrap

import gpuprof
import pytest


@pytest.fixture
def python(standin_environment, tmp_path):
    def run(program, *flags, **variables):
        done = subprocess.run(
            [sys.executable, *flags, "-c", textwrap.dedent(program)],
            env={**os.environ, **variables},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_importing_needs_only_the_standard_library(python):
    program = """
        import gpuprof, sys
        print({name.split(".")[0] for name in sys.modules} - sys.stdlib_module_names)
        print("libgpuprof" in open("/proc/self/maps").read())
    """
    modules, loaded = python(program, "-S").splitlines()
    assert (eval(modules), loaded) == ({"__main__", "gpuprof"}, "False")


@pytest.mark.parametrize("used_earlier", [False, True])
def test_nvtx_that_was_used_before_the_import_is_named(python, used_earlier):
    said = python(f"""
        import standin_gpu as gpu, sys
        sys.modules["torch.cuda.nvtx"] = gpu
        gpu.install()
        if {used_earlier}:
            gpu.range_push("early"), gpu.range_pop()
        import gpuprof
        with gpuprof.profile() as p:
            gpu.range_push("layer"), gpu.launch(), gpu.range_pop()
        print(len(p.table("nvtx_sum")), "ranges")
    """)
    assert ("0 ranges" if used_earlier else "1 ranges") in said
    assert ("NVTX ranges of torch are not recorded" in said) == used_earlier


def test_a_turn_after_torch_profiler_is_refused_with_the_remedy(python):
    said = python("""
        import gpuprof, standin_gpu as gpu, sys
        sys.modules["torch"] = gpu
        gpu.install()
        gpu.subscribe_as("CUPTI for <not provided>")
        gpuprof.profile().start()
    """)
    assert "TEARDOWN_CUPTI=1" in said and "not provided" not in said


def test_a_profile_that_nobody_keeps_records_until_exit(python, tmp_path):
    python("""
        import gc, gpuprof, standin_gpu as gpu
        gpu.install()
        gpuprof.profile(output="t.gpuprof").start()
        gc.collect()
        gpu.launch(times=3)
    """)
    assert gpuprof.load(tmp_path / "t.gpuprof").check("Kernels().Count() == 3")


def test_another_tools_variable_is_left_alone(python):
    program = "import gpuprof, os; print(os.environ['NVTX_INJECTION64_PATH'])"
    assert python(program, NVTX_INJECTION64_PATH="/opt/libtool.so") == "/opt/libtool.so\n"


@pytest.mark.parametrize(("folder", "major"), [("cu13", 13), ("cuda_cupti", 12)])
def test_cupti_is_found_in_nvidias_wheels(python, build, tmp_path, folder, major):
    wheel = tmp_path / "site" / "nvidia" / folder / "lib"
    wheel.mkdir(parents=True)
    library = shutil.copy(build / f"tests/standin/{major}/libcupti.so.{major}", wheel)
    said = python("""
        import gpuprof, standin_gpu as gpu, sys
        sys.path.append("site")
        gpu.install(with_cupti=False)
        with gpuprof.profile() as p:
            gpu.launch()
        assert p.check("Kernels().Count() == 1")
        print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line})
    """)
    assert said.split() == [library]


def test_a_forked_child_leaves_its_parents_recording_alone(python):
    python("""
        import gpuprof, os, standin_gpu as gpu, sys
        gpu.install()
        with gpuprof.profile() as done:
            gpu.launch()
        assert done.paths
        with gpuprof.profile() as running:
            if os.fork() == 0:
                sys.exit(0)
            assert os.wait()[1] == 0
            gpu.launch(times=2)
        assert done.check("Kernels().Count() == 1") and running.check("Kernels().Count() == 2")
    """)


def test_ranges_reach_gpuprof_run(python, tmp_path):
    (tmp_path / "app.py").write_text(
        "import gpuprof, standin_gpu as gpu\n"
        "gpu.install()\n"
        "with gpuprof.range('step'): gpu.launch(times=3)\n"
    )
    python("""
        import gpuprof, subprocess, sys
        run = [sys.executable, "-m", "gpuprof", "run", "-q", "-o", "t.gpuprof", "--"]
        subprocess.run([*run, sys.executable, "app.py"], check=True)
        assert gpuprof.load("t.gpuprof").check('Kernels().In("step").Count() == 3')
    """)


def test_annotated_code_runs_without_the_recorder(python, build, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gpuprof").touch(0o755)
    program = """
        import gpuprof
        with gpuprof.range("step") as step:
            step.declare_bytes(1)
        gpuprof.name_memory(0x1000, "raw", 16)
        try:
            gpuprof.profile().start()
        except gpuprof.Error as error:
            print(error)
    """
    assert "built without the recorder" in python(program, PATH=str(tmp_path / "bin"))
