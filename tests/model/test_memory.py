import gc
import threading

from agenttop.model.memory import collector_paused


def test_the_collector_stays_off_until_the_last_thread_is_done():
    entered, may_leave = threading.Event(), threading.Event()

    def other_thread():
        with collector_paused():
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=other_thread)
    with collector_paused():
        thread.start()
        entered.wait()
    running_meanwhile = gc.isenabled()
    may_leave.set()
    thread.join()

    assert (running_meanwhile, gc.isenabled()) == (False, True)


def test_a_collector_that_the_host_program_turned_off_stays_off():
    gc.disable()
    try:
        with collector_paused():
            pass
        assert not gc.isenabled()
    finally:
        gc.enable()
