"""The package as a guest in a process: imports, threads, signals and forks."""

import doctest
import inspect
import os
import pickle
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import gridfold as gf

ENDLESS = "np.broadcast_to(np.float64(1.5), (2**21, 2**21))"


def python(program, **variables):
    command = [sys.executable, "-c", "import numpy as np\n" + program]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables)


def output_of(process):
    try:
        return process.communicate(timeout=100)[0].strip()
    finally:
        process.kill()


def test_it_imports_no_framework():
    program = """import sys, gridfold as gf
gf.describe(np.ones((2, 3)), 0, where=True)
print(sorted({"torch", "jax", "cupy", "ml_dtypes"} & set(sys.modules)))"""
    assert output_of(python(program)) == "[]"


def test_other_threads_run_during_a_call():
    x = np.broadcast_to(1.0, 2**26)
    is_calling, seen = threading.Event(), []
    other = threading.Thread(target=lambda: (is_calling.wait(), seen.append(True)))
    gf.sum(x[:1])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So that the other thread runs only when the GIL is given up.
    try:
        other.start()
        is_calling.set()
        gf.sum(x)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(
    "call", ["gf.sum(x)", "gf.var(x, 1)", "gf.logsumexp(x.reshape(-1, 64), 0)", "gf.sum(gf.each([x[0]] * 3 * 10**5))"]
)
def test_ctrl_c_stops_a_long_call(call, threads):
    program = f"""import signal, gridfold as gf
x = {ENDLESS}
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.5)
try:
    {call}
except KeyboardInterrupt:
    print("stopped", gf.sum(np.ones(10**6)))"""
    assert output_of(python(program, OMP_NUM_THREADS=threads)) == "stopped 1000000.0"


def test_a_signal_that_is_handled_does_not_stop_a_call():
    seen = []
    previous = signal.signal(signal.SIGALRM, lambda *_: seen.append(gf.sum([1, 2])))
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    assert gf.sum(np.broadcast_to(1.0, 2**28)) == 2**28
    signal.signal(signal.SIGALRM, previous)
    assert seen == [3]


@pytest.mark.parametrize("parent", ["import gridfold as gf; gf.sum(x)", "import torch; torch.from_numpy(x).exp()"])
def test_a_forked_child(parent):
    program = f"""import os
x = np.ones(10**7)
{parent}
if os.fork() == 0:
    import gridfold as gf
    print(gf.sum(x), flush=True)
    os._exit(0)
os.wait()"""
    assert output_of(python(program, OMP_NUM_THREADS="2")) == "10000000.0"


def test_a_signal_handler_can_read_an_accumulator_that_is_adding():
    program = f"""import signal, gridfold as gf
totals = gf.Accumulator("sum", "float64")
totals.add([2.0])
def save(*_):
    print(gf.Accumulator.from_bytes(totals.to_bytes()).result())
    totals.reset()
signal.signal(signal.SIGALRM, save)
signal.setitimer(signal.ITIMER_REAL, 0.1)
try:
    totals.add({ENDLESS})
except RuntimeError as error:
    print("interrupted" in str(error), totals.result())"""
    assert output_of(python(program)).split() == ["2.0", "True", "2.0"]


def test_a_child_does_not_wait_for_a_thread_of_its_parent():
    program = f"""import os, threading, time, gridfold as gf
totals = gf.Accumulator("sum", "float64")
threading.Thread(target=totals.add, args=[{ENDLESS}], daemon=True).start()
while time.process_time() - time.thread_time() < 1:
    time.sleep(0.05)
if os.fork() == 0:
    try:
        totals.result()
    except RuntimeError as error:
        print(error, flush=True)
else:
    os.wait()
os._exit(0)"""
    assert "when this process was forked" in output_of(python(program, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"))


def test_calls_keep_no_references():
    x, offsets = np.ones(10), np.array([0, 11])
    before = sys.getrefcount(x), sys.getrefcount(offsets)
    for _ in range(10):
        gf.describe(gf.each([x]))
        with pytest.raises(ValueError, match="offsets"):
            gf.sum(x, offsets=offsets)
    assert (sys.getrefcount(x), sys.getrefcount(offsets)) == before


def test_functions_have_their_signatures_and_pickle():
    first = ["x", "axis", "keepdims", "dtype", "nan", "where", "out"]
    assert list(inspect.signature(gf.sum).parameters)[:7] == first
    assert pickle.loads(pickle.dumps(gf.var)) is gf.var
    assert pickle.loads(pickle.dumps(gf.describe([1, 3]))).mean == 2


def run_examples(text, name):
    test = doctest.DocTestParser().get_doctest(text, {"gf": gf, "np": np}, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert (failed, tried > 0) == (0, True), name


def test_every_function_has_an_example_that_works():
    import gridfold.torch

    for each in [
        gf,
        gridfold.torch,
        gf.Accumulator,
        *filter(inspect.isfunction, (getattr(gf, name) for name in gf.__all__)),
    ]:
        run_examples(each.__doc__, each.__name__)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/accumulators.md"])
def test_the_manuals_examples_work(root, page):
    run_examples("\n".join(re.findall(r"```pycon\n(.*?)```", (root / page).read_text(), re.DOTALL)), page)
