"""The server's parts that need no running app."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import gradio as gr
import pytest
import torch
from gradio.state_holder import StateHolder

from termdemo.errors import InputError
from termdemo.web.errors import visitor_errors
from termdemo.web.resources import RecordingThread
from termdemo.web.settings import ServerSettings
from termdemo.web.storage import Storage


def test_flags_come_before_the_environment_and_that_before_the_defaults(monkeypatch):
    monkeypatch.setenv("TERMDEMO_MOST_SECONDS", "60")
    monkeypatch.setenv("TERMDEMO_MOST_CHARACTERS", "100")
    settings = ServerSettings.read(most_seconds="30", most_characters=None)
    assert (settings.most_seconds, settings.most_characters, settings.most_megabytes) == (30, 100, 500)


def test_only_a_space_listens_on_every_network_unasked(monkeypatch):
    monkeypatch.delenv("SPACE_ID", raising=False)
    assert not ServerSettings.read().host
    monkeypatch.setenv("SPACE_ID", "org/demo")
    assert ServerSettings.read().host == "0.0.0.0"


@pytest.mark.parametrize(
    ("name", "value"),
    [("port", "70000"), ("most_seconds", "2h"), ("keep_seconds", "nan"), ("most_waiting", "0"), ("login", "secret")],
)
def test_a_bad_setting_is_named_and_a_password_is_never_shown(name, value):
    with pytest.raises(InputError, match=f"TERMDEMO_{name.upper()}") as refusal:
        ServerSettings.read(**{name: value})
    assert "secret" not in str(refusal.value) + repr(ServerSettings(login="ada:secret"))


def test_a_crash_logs_where_it_happened_but_not_what_was_said(caplog):
    said = "swordfish"
    with pytest.raises(gr.Error) as told, visitor_errors():
        raise KeyError(said)
    assert "KeyError" in caplog.text and __file__ in caplog.text
    assert said not in caplog.text and not told.value.print_exception


def test_a_refusal_that_is_kept_holds_no_samples():
    alive = []

    def steps():
        samples = torch.zeros(10)
        alive.append(weakref.ref(samples))
        yield 1
        raise InputError("Too long.")

    with ThreadPoolExecutor(1) as thread, pytest.raises(gr.Error) as kept, visitor_errors():
        list(RecordingThread.in_turns(thread, steps()))
    assert kept.value.message == "Too long." and alive[0]() is None


def test_old_files_go_but_the_pages_own_stay(tmp_path):
    storage = Storage(tmp_path, keep_seconds=3600)
    (tmp_path / "example.flac").touch()
    storage.keep_present_files()
    (tmp_path / "upload").mkdir()
    (tmp_path / "upload" / "call.wav").touch()
    storage.delete_old_files()
    assert (tmp_path / "upload" / "call.wav").exists()
    storage.keep_seconds = -1
    storage.delete_old_files()
    assert list(tmp_path.iterdir()) == [tmp_path / "example.flac"]


def test_storage_holds_only_absolute_paths_inside_it(tmp_path):
    storage = Storage(tmp_path, keep_seconds=3600)
    assert storage.holds(f"{tmp_path}/a/call.wav")
    for path in ("", f"{tmp_path}-other/a", f"{tmp_path}/../a", f"http://127.0.0.1/{'../' * 40}{tmp_path}/a"):
        assert not storage.holds(path)


def test_old_sessions_are_forgotten(tmp_path):
    sessions = StateHolder()
    sessions.set_blocks(gr.Blocks(analytics_enabled=False))
    assert sessions["old"] is not sessions["new"]
    sessions.time_last_used["old"] = datetime.now() - timedelta(hours=2)
    Storage(tmp_path, keep_seconds=3600).forget_old_sessions(sessions)
    assert "new" in sessions and "old" not in sessions


def test_recordings_keep_every_core_while_other_threads_get_a_share():
    before, others = torch.get_num_threads(), []
    torch.set_num_threads(8)
    try:
        with RecordingThread() as recordings:
            other = threading.Thread(target=lambda: others.append(torch.get_num_threads()))
            other.start()
            other.join()
            assert list(recordings.in_turns(torch.get_num_threads() for _ in range(2))) == [8, 8]
    finally:
        torch.set_num_threads(before)
    assert others == [2]
