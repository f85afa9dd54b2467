import contextlib
import datetime
import importlib.resources
import io
import logging
import os
import random
import subprocess
import sys
import tempfile
import warnings
from unittest import mock

import freezegun
import pytest
import shop

pytestmark = pytest.mark.filterwarnings("ignore:warned")


def test_a_patch_of_the_package(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shop, "RATE", 10)
        assert shop.taxed(1) == 10
    assert shop.taxed(1) == 2


@pytest.mark.parametrize("target", ["time.time", "shop.time.time"])
def test_a_patch_of_a_library(target):
    with mock.patch(target, return_value=5):
        assert shop.clock() == 5
    assert shop.clock() > 5


def test_environment_folder_and_arguments(monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP", "open")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["shop", "-v"])
    assert shop.surroundings() == ("open", str(tmp_path), ["-v"])


def test_a_frozen_clock():
    with freezegun.freeze_time("2001-02-03") as clock:
        assert shop.today() == datetime.date(2001, 2, 3)
        clock.move_to("2002-02-03")
        assert shop.today().year == 2002
    assert shop.today().year > 2002


def test_a_seed():
    random.seed(4)
    assert shop.draw() == random.Random(4).random()


def test_output_logs_and_warnings(capfd, caplog):
    with caplog.at_level(logging.INFO), pytest.warns(DeprecationWarning, match="warned") as caught:
        shop.speak()
    assert capfd.readouterr() == ("printed\n", "written")
    assert caplog.messages == ["logged 1"]
    assert caught[0].filename == __file__


def test_a_warning_as_an_error():
    warnings.simplefilter("error")
    with pytest.raises(DeprecationWarning):
        shop.speak()


def test_replaced_streams(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("yes\n"))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        shop.speak()
        assert shop.ask() == "yes"
    assert printed.getvalue() == "printed\n"


def test_a_temporary_file(tmp_path):
    shop.save(tmp_path / "cart")
    assert (tmp_path / "cart").read_text() == "saved"


def test_package_data():
    assert (importlib.resources.files("shop") / "data" / "greeting.txt").read_text() == "Welcome\n"


@pytest.mark.parametrize("command", [(sys.executable, "-m", "shop"), ("shop",)], ids=["module", "script"])
def test_a_subprocess(command):
    done = subprocess.run([*command, "now"], input="buy", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "BUY now\n")


def test_a_folder_that_the_code_changes_to():
    with tempfile.TemporaryDirectory() as folder, shop.inside(folder):
        assert os.getcwd() == os.path.realpath(folder)
