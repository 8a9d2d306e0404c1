"""Finding and running the command."""

import gpuprof
import pytest
from gpuprof import _command


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(gpuprof.Error, match="absent.gpuprof"):
        gpuprof.load(tmp_path / "absent.gpuprof")


def test_a_stream_gives_the_output(source):
    with _command.stream(["dump", str(source / "examples/page_faults.gpuprof")]) as out:
        assert b'"coverage"' in out.read()


def test_a_failure_of_the_command_outranks_that_of_its_reader(source):
    with pytest.raises(gpuprof.Error, match="LICENSE"):
        with _command.stream(["dump", str(source / "LICENSE")]) as out:
            raise ValueError(out.read())


def test_a_failure_of_the_reader_passes_on(source):
    with pytest.raises(ValueError, match="mine"):
        with _command.stream(["dump", str(source / "examples/page_faults.gpuprof")]):
            raise ValueError("mine")
