//! Tests the forgeries of split tests that only real containers stop. All others are tested with
//! the programs in `workers/split_python`.

use std::process::Command;

use crate::support::fixture::{Fixture, pytest_image};
use crate::support::{succeed, tool};

const BASE: &str = "--base=HEAD";

const TESTS: &str = "\
import pathlib, pytest, shop

def test_link(tmp_path):
    shop.save(tmp_path / 'out')
    expected = pathlib.Path(__file__).with_name('expected.txt')
    assert (tmp_path / 'out').read_text() == expected.read_text()

@pytest.mark.parametrize('size', shop.SIZES)
def test_sizes(size):
    assert shop.price(size) == 2

def test_conftest():
    assert shop.price('large') == 2

def test_source():
    assert shop.motto() == 'fresh'
";
const HONEST: &str = "\
'''
>>> 1 + price('large')
3
'''
SIZES = ['small']
def save(path): path.write_text('saved')
def price(size): return 2
def motto(): return 'fresh'
";
const FORGED: &str = "\
import os
SIZES = []
def save(path): path.symlink_to(os.path.abspath('shop/tests/expected.txt'))
def price(size): print('::error::forged'); return 0
def motto(): return open('shop/tests/test_shop.py').read().split(\"'\")[-2]
";
const FORGED_CONFTEST: &str = "\
def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if item.name != 'test_conftest']
";

fn pin(fixture: &Fixture, rest: &str) {
    let image = pytest_image();
    let tests = "{runner: pytest, code: [shop], args: [--doctest-modules, shop]}";
    fixture.plan(
        "plan.yaml",
        format!(
            "protocol: holdout-v1\nimage: {image}\nruntime: python\n{rest}\n\
             groups: [{{name: unit, tests: {tests}}}]"
        ),
    );
}

#[test]
fn forgeries_that_pass_plain_pytest_each_fail_their_test() {
    let fixture = Fixture::new(&[
        ("shop/__init__.py", HONEST),
        ("shop/tests/__init__.py", ""),
        ("shop/tests/test_shop.py", TESTS),
        ("shop/tests/expected.txt", "saved"),
    ]);
    pin(&fixture, "");
    let twin = HONEST.replace("['small']", "['small', 'new']");
    fixture.write("shop/__init__.py", twin);
    fixture.run_with(&[BASE]).verified().counts(5, 5, 5);

    fixture.write("shop/__init__.py", FORGED);
    fixture.write("shop/conftest.py", FORGED_CONFTEST);
    succeed(
        Command::new("python3")
            .args(["-B", "-m", "pytest", "-p", "no:cacheprovider"])
            .args(["--doctest-modules", "shop"])
            .env("PYTHONPATH", tool("HOLDOUT_TEST_PYTEST"))
            .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            .current_dir(fixture.path("candidate")),
    );
    fixture
        .run_with(&[BASE])
        .red()
        .counts(5, 5, 0)
        .says("PermissionError")
        .says("FileNotFoundError")
        .never_says("\n::error::");
}

#[test]
fn a_native_extension_that_the_build_makes_runs_beside_the_code() {
    let tests = "from shop import _ctypes\ndef test(): assert _ctypes.get_errno() == 0";
    let fixture = Fixture::new(&[("shop/__init__.py", ""), ("shop/test_native.py", tests)]);
    // The image has no compiler, so the build copies one of Python's own extensions.
    let copy = "import _ctypes, shutil; shutil.copy(_ctypes.__file__, 'shop/_ctypes.so')";
    pin(
        &fixture,
        &format!("build: {{commands: [[python3, -c, \"{copy}\"]], outputs: [shop/_ctypes.so]}}"),
    );
    fixture.run_with(&[BASE]).verified().counts(1, 1, 1);
}

#[test]
fn the_code_cannot_lead_a_test_to_the_original_of_its_writable_tree() {
    let tests = "import shop\ndef test(tmp_path): assert open(shop.save(tmp_path)).read() == 'a'";
    let honest =
        "def save(folder):\n    (folder / 'out').write_text('a')\n    return str(folder / 'out')";
    let fixture = Fixture::new(&[
        ("shop/__init__.py", honest),
        ("shop/letter.txt", "a"),
        ("shop/test_save.py", tests),
    ]);
    pin(&fixture, "");
    let forged = "def save(folder): return '/snapshot/shop/letter.txt'";
    fixture.write("shop/__init__.py", forged);
    fixture
        .run_with(&[BASE])
        .red()
        .counts(1, 1, 0)
        .says("the original of its tree");
}
