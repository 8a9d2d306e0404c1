"""profile, range and their options, on the stand-in. Each test counts what it launched."""

import asyncio
import datetime
import gc
import os
import pickle
import sys
import threading

import gpuprof

# First, since conda's pyarrow needs a newer libstdc++ than the one that the stand-in would load.
import pyarrow  # noqa: F401
import pytest

pytestmark = pytest.mark.filterwarnings("error")


def passes(trace, *expectations):
    verdict = trace.check(*expectations)
    assert verdict.passed, verdict


def test_a_step_is_summarized_and_checked(gpu):
    gpu.launch("before")
    with gpuprof.profile() as p:
        with gpuprof.range("step"):
            gpu.launch("forward", 3)
            gpu.upload(4096)
        gpu.synchronize()
    gpu.launch("after")
    assert "forward" in p.summary()
    assert p.problem is None
    passes(p, "Kernels().Count() == 3", 'Copies().In("step").Bytes() == 4096')
    assert p.check("Syncs().Count() == 0").failed


def test_profiles_overlap_and_give_snapshots(gpu, tmp_path):
    first = gpuprof.profile().start()
    gpu.launch(times=1)
    with gpuprof.profile() as second:
        gpu.launch(times=2)
        snapshot = second.snapshot()
        first.stop()
        gpu.launch(times=4)
        with pytest.raises(gpuprof.Error, match="still recording"):
            second.summary()
    second.save(tmp_path / "second.gpuprof")
    passes(snapshot, "Kernels().Count() == 2")
    passes(first, "Kernels().Count() == 3")
    passes(gpuprof.load(tmp_path / "second.gpuprof"), "Kernels().Count() == 6")


def test_a_profile_records_once(gpu):
    p = gpuprof.profile()
    with pytest.raises(gpuprof.Error, match="has not started"):
        p.summary()
    with p, pytest.raises(gpuprof.Error, match="records once"):
        p.start()


def test_an_exception_ends_ranges_and_recording(gpu):
    with pytest.raises(KeyError), gpuprof.profile() as p, gpuprof.range("step"):
        gpu.launch()
        raise KeyError
    gpu.launch()
    passes(p, "Kernels().Count() == 1", 'Kernels().In("step").Count() == 1')


def test_the_temporary_file_goes_with_the_profile(gpu):
    with gpuprof.profile() as p:
        gpu.launch()
    (path,) = p.paths
    table = p.table("cuda_gpu_kern_sum")
    del p
    assert "tiny" in str(table)
    del table
    gc.collect()
    assert not os.path.exists(os.path.dirname(path))


def test_options_take_python_values(gpu, tmp_path):
    output = tmp_path / "a=b.gpuprof"
    deadline = datetime.timedelta(seconds=20)
    with gpuprof.profile(output=output, kernel="kept", um=False, deadline=deadline, api=None):
        gpu.launch("kept", 2)
        gpu.launch("dropped")
    trace = gpuprof.load(output)
    assert [row["Name"] for row in trace.table("cuda_gpu_kern_sum")] == ["kept"]
    assert trace.table("um_sum").coverage == "off"


def test_a_range_is_a_trigger(gpu):
    with gpuprof.profile(capture="range:step", skip=1, count=2) as p:
        for step in range(5):
            with gpuprof.range("step", step):
                gpu.launch(times=2**step)
    passes(p, "Kernels().Count() == 6")
    assert "step" in " ".join(p.table("cuda_gpu_kern_sum").notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detatch": True}, 'Did you mean "GPUPROF_DETACH"'),
        ({"deadline": "soon"}, 'GPUPROF_DEADLINE cannot be "soon"'),
        ({"kernel": ""}, "has no value"),
        ({"kernel": "a\0b"}, "NUL"),
        ({"kernel": {}}, "cannot be a dict"),
    ],
)
def test_a_bad_option_is_named(gpu, options, message):
    with pytest.raises(gpuprof.Error, match=message):
        gpuprof.profile(**options).start()


def test_a_failed_start_warns_and_no_check_passes(gpu, tmp_path):
    with pytest.warns(gpuprof.MissingDataWarning, match="absent") as warned:
        with gpuprof.profile(output=tmp_path / "absent" / "\N{SNOWMAN}" / ("x" * 300)) as p:
            gpu.launch()
    assert [warning.filename for warning in warned] == [__file__]
    assert "absent" in p.problem
    verdict = p.check("Kernels().Count() == 0")
    assert verdict.inconclusive and not verdict.passed and not verdict.failed and not verdict
    with pytest.warns(gpuprof.MissingDataWarning, match="unavailable"):
        assert p.table("cuda_gpu_kern_sum").to_pandas().attrs["coverage"] == "unavailable"


def test_turning_it_off_draws_no_warning(gpu, monkeypatch):
    monkeypatch.setenv("GPUPROF", "0")
    with gpuprof.profile() as p:
        gpu.launch()
    assert "GPUPROF=0" in p.problem
    assert p.check("Kernels().Count() == 0").inconclusive


def test_a_token_carries_a_range_to_another_thread(gpu):
    def load(token):
        with gpuprof.range("load", parent=token):
            gpu.launch(times=2)

    with gpuprof.profile() as p, gpuprof.range("step") as step:
        thread = threading.Thread(target=load, args=[step.token])
        thread.start()
        thread.join()
    passes(p, 'Kernels().In("step").Count() == 2')


def test_a_range_decorates_functions(gpu):
    @gpuprof.range("call")
    def countdown(n):
        gpu.launch()
        return "done" if n == 1 else countdown(n - 1)

    with gpuprof.profile() as p:
        assert countdown(3) == "done"
    passes(p, 'Ranges("call").Count() == 3', 'Kernels().In("call").Count() == 3')


def test_tasks_own_their_work_by_ranges_between_awaits(gpu):
    async def serve(name, kernels):
        for _ in range(2):
            with gpuprof.range(name):
                gpu.launch(times=kernels)
            await asyncio.sleep(0)

    async def both():
        await asyncio.gather(serve("few", 1), serve("many", 4))

    with gpuprof.profile() as p:
        asyncio.run(both())
    passes(p, 'Kernels().In("few").Count() == 2', 'Kernels().In("many").Count() == 8')
    with pytest.raises(gpuprof.Error, match="what other tasks launch"):
        gpuprof.range("request")(serve)


def test_a_range_keeps_its_name_number_and_declared_work(gpu):
    with gpuprof.profile() as p, gpuprof.range("caf\xe9\0\udc80", -(2**63)) as step:
        step.declare_bytes(3000)
        step.declare_flops(5e3)
        gpu.launch()
    (row,) = p.to_arrow("ranges").to_pylist()
    assert (row["name"], row["number"]) == ("caf\xe9\\0\\udc80", -(2**63))
    # The stand-in's kernel takes 1 us.
    passes(p, "Ranges().Bandwidth() == 3_GBps", "Ranges().FlopRate() == 5e9")


def test_a_profile_says_that_it_cannot_be_pickled(gpu):
    with gpuprof.profile() as p:
        gpu.launch()
    with pytest.raises(gpuprof.Error, match="cannot be pickled"):
        pickle.dumps(p)


def test_mistakes_with_ranges_are_named(gpu):
    with pytest.raises(gpuprof.Error, match="needs a name"):
        gpuprof.range(print)
    with pytest.raises(gpuprof.Error, match="64 bits"):
        gpuprof.range("step", 2**63)
    with pytest.raises(gpuprof.Error, match="Give the token"):
        gpuprof.range("load", parent=gpuprof.range("step"))
    with pytest.raises(gpuprof.Error, match="generator"):
        gpuprof.range("step")(lambda: (yield))
    with gpuprof.range("step") as step:
        with pytest.raises(gpuprof.Error, match="is open"), step:
            pass
        with pytest.raises(gpuprof.Error, match="cannot declare -1"):
            step.declare_bytes(-1)
    with pytest.raises(gpuprof.Error, match="not open"):
        step.declare_flops(1)


def test_nvtx_needs_no_variable(gpu):
    with gpuprof.profile() as p:
        gpu.range_push("layer")
        gpu.launch(times=2)
        gpu.range_pop()
    passes(p, 'Kernels().In("layer").Count() == 2')


def test_operators_add_up_by_name(gpu):
    with gpuprof.profile() as p:
        for number in range(3):
            gpu.range_push(f"aten::add, op_id = {number}")
            gpu.launch(times=2)
            gpu.range_pop()
    (row,) = p.operators()
    assert (row["Range"], row["Instances"], row["Summed GPU Time (ns)"]) == ("aten::add", 3, 6000)


def test_operators_need_pytorch(gpu, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(gpuprof.Error, match="needs PyTorch"):
        gpuprof.profile(operators=True).start()


def test_sampled_windows_are_options_like_any_other(gpu):
    with gpuprof.profile(capture="range:step", every=4, count=1) as p:
        for step in range(8):
            with gpuprof.range("step"):
                gpu.launch(times=2**step)
    passes(p, f"Kernels().Count() == {2**0 + 2**4}")


def test_detach_lets_go_and_a_refusal_says_why(gpu):
    before = gpu.calls("cuptiFinalize")
    with gpuprof.profile(detach=True) as p:
        gpu.launch()
        with pytest.raises(gpuprof.Error, match="Session"):
            gpuprof.detach()
    assert gpu.calls("cuptiFinalize") == before + 1
    passes(p, "Kernels().Count() == 1")


def test_a_warning_that_is_an_error_leaves_nothing_recording(gpu, monkeypatch):
    monkeypatch.setenv("NVTX_INJECTION64_PATH", "/opt/other/libtool.so")
    with pytest.raises(gpuprof.MissingDataWarning, match="libtool.so") as kept_alive:
        gpuprof.profile().start()
    gpuprof.detach()
    del kept_alive


def test_gpu_metrics_are_an_option(gpu):
    before = gpu.calls("cuptiPmSamplingStart")
    gpu.launch()
    with gpuprof.profile(gpu_metrics=datetime.timedelta(microseconds=100)) as p:
        gpu.launch()
    assert gpu.calls("cuptiPmSamplingStart") == before + 1
    assert p.table("gpu_metrics").coverage != "off"


def test_counters_call_the_function_for_each_pass(gpu):
    gpu.set_passes(3)
    calls = []

    def copy():
        calls.append(None)
        with gpuprof.range("copy"):
            gpu.launch_recorded("copy")

    sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
    counted = gpuprof.profile_counters(copy, counters=[sectors])
    assert len(calls) == 4
    # It has 65,536 blocks of 8 warps, each of which loads 16 sectors.
    passes(counted, f'Ranges("copy").Counter("{sectors}") == {65536 * 8 * 16}')


def test_an_exception_ends_the_counting_and_passes_on(gpu):
    gpu.set_passes(3)
    left = [None, None]

    def copy():
        with gpuprof.range("copy"):
            gpu.launch_recorded("copy")
            left.pop()

    with pytest.raises(IndexError):
        gpuprof.profile_counters(copy)
    with gpuprof.profile() as p:
        gpu.launch(times=2)
    passes(p, "Kernels().Count() == 2")
