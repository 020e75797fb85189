import pytest

from sentinel_gate.errors import SentinelError
from tests.verify.supply.builders import graph_of, npm_lock, standings, write


def floating(graph):
    return {one.name: "dev" if one.development else "production" for one in graph.floating}


def test_a_range_is_not_a_version(tmp_path):
    wanted = {"a": "^1.2.3", "b": "1.2.3", "c": "=v2.0.0", "d": "latest", "e": "1.2", "f": "npm:real@3.0.0", "g": ""}
    graph = graph_of(tmp_path, {"package.json": {"dependencies": wanted, "devDependencies": {"h": "*"}}})
    assert standings(graph) == {"b 1.2.3": "direct", "c 2.0.0": "direct", "real 3.0.0": "direct"}
    assert floating(graph) == dict.fromkeys("adeg", "production") | {"h": "dev"}
    assert graph.unlocked == ("package.json",)
    assert [one.line for one in graph.floating] == [3, 6, 7, 9, 12]


def test_git_needs_a_commit_and_its_address_is_never_kept(tmp_path):
    token = "t0k" + "en" * 8
    wanted = {"a": f"git+https://{token}@git.example/a.git#main", "b": "org/b#" + "a1" * 20, "c": "file:../c"}
    lines = (
        f"d @ git+https://{token}@git.example/d.git@main\n-e git+https://git.example/e.git@{'b2' * 20}#egg=e\n-e .\n"
    )
    graph = graph_of(tmp_path, {"package.json": {"dependencies": wanted}, "requirements.txt": lines})
    assert floating(graph) == {"a": "production", "d": "production"}
    assert {one.name: one.origin for one in graph.packages} == {"b": "git", "c": "path", "e": "git"}
    assert token not in repr(graph)


def test_the_address_of_a_published_file_does_not_hide_the_package(tmp_path):
    wheel = f"https://files.example/packages/ab/cd/{'0' * 60}/Bad_Pkg-1.0-py3-none-any.whl"
    files = {
        "package.json": {"dependencies": {"nice": "https://mirror.example/@s/bad/-/bad-1.0.0.tgz"}},
        "requirements.txt": f"nice @ {wheel}\n",
    }
    assert standings(graph_of(tmp_path, files)) == {"@s/bad 1.0.0": "direct", "bad-pkg 1.0": "direct"}


def test_a_mirror_can_have_any_layout_and_a_requested_address_is_no_registry(tmp_path):
    address = "https://cdn.example/sheet-0.20.3.tgz"
    lock = npm_lock(
        {"dependencies": {"a": "^1.0.0", "sheet": address}},
        a={"version": "1.0.0", "resolved": "https://mirror.example/download/a/1.0.0/0a1b2c"},
        sheet={"version": "0.20.3", "resolved": address},
    )
    graph = graph_of(tmp_path, {"package-lock.json": lock})
    assert {one.name: one.origin for one in graph.packages} == {"a": "registry", "sheet": "url"}


def test_an_entry_cannot_claim_one_package_and_fetch_another(tmp_path):
    address = "https://mirror.example/bad/-/bad-6.6.6.tgz"
    files = {
        "a/package-lock.json": npm_lock(
            {"dependencies": {"good": "1"}}, good={"version": "1.0.0", "resolved": address}
        ),
        "b/yarn.lock": f'good@1:\n  version "1.0.0"\n  resolved "{address}#abc"\n',
        "c/bun.lock": {"packages": {"good": ["good@1.0.0", address, {}]}},
        "d/pnpm-lock.yaml": {"lockfileVersion": 9, "packages": {"good@1.0.0": {"resolution": {"tarball": address}}}},
    }
    for name, content in files.items():
        graph = graph_of(tmp_path / name[0], {name: content})
        assert standings(graph) == {"good 1.0.0": "direct", "bad 6.6.6": "indirect"}


def test_a_stub_or_a_registry_copy_does_not_fix_what_the_manifest_asks_for(tmp_path):
    files = {
        "package.json": {"optionalDependencies": {"a": "^1"}, "dependencies": {"b": "org/b#main"}},
        "package-lock.json": npm_lock({}, a={"optional": True}, b="1.0.0"),
    }
    assert floating(graph_of(tmp_path, files)) == {"a": "production", "b": "production"}


def test_a_document_about_requirements_is_not_a_list_of_packages(tmp_path):
    graph = graph_of(tmp_path, {"product_requirements.txt": "Goals\n" + "It must be fast.\n" * 3})
    assert (graph.files, graph.unread, graph.floating) == ((), (), ())


def test_too_many_files_in_one_folder_are_refused(tmp_path):
    with pytest.raises(SentinelError, match="more than 200"):
        graph_of(tmp_path, {f"requirements/{number}.txt": "a" for number in range(201)})


def test_a_dev_mark_cannot_hide_what_production_requires(tmp_path):
    lock = npm_lock(
        {"devDependencies": {"a": "1.0.0"}},
        a={"version": "1.0.0", "dev": True, "dependencies": {"b": "*"}},
        b={"version": "1.0.0", "dev": True, "dependencies": {"a": "*"}},
    )
    graph = graph_of(tmp_path, {"package-lock.json": lock, "package.json": {"dependencies": {"a": "^1"}}})
    assert standings(graph) == {"a 1.0.0": "direct", "b 1.0.0": "indirect"}


def test_a_pin_that_the_lockfile_contradicts_gives_both_versions(tmp_path):
    lock = npm_lock({"dependencies": {"a": "2.0.0"}}, a="2.0.0")
    graph = graph_of(tmp_path, {"package-lock.json": lock, "package.json": {"dependencies": {"a": "1.0.0"}}})
    assert standings(graph) == {"a 1.0.0": "direct", "a 2.0.0": "direct"}
    assert (graph.floating, graph.unlocked) == ((), ("package.json",))


@pytest.mark.parametrize("override", [{"overrides": {"a": "2"}}, {"resolutions": {"**/a": "2"}}])
def test_an_override_is_not_a_stale_lockfile(tmp_path, override):
    manifest = {"dependencies": {"a": "^1"}, "peerDependencies": {"absent": "*"}, **override}
    assert graph_of(tmp_path, {"package.json": manifest, "package-lock.json": npm_lock({}, a="2.0.0")}).floating == ()


def test_several_lockfiles_merge_and_the_closest_to_production_places_a_package(tmp_path):
    files = {
        "a/package-lock.json": npm_lock({"devDependencies": {"x": "1", "y": "1"}}, x="1.0.0", y="1.0.0"),
        "b/package-lock.json": npm_lock({"dependencies": {"x": "1", "y": "2"}}, x="1.0.0", y="2.0.0"),
        "tests/fixtures/package-lock.json": npm_lock({"dependencies": {"z": "1"}}, z="1.0.0"),
        "node_modules/w/package-lock.json": npm_lock({"dependencies": {"w": "1"}}, w="1.0.0"),
    }
    graph = graph_of(tmp_path, files)
    assert standings(graph) == {
        "x 1.0.0": "direct",
        "y 1.0.0": "direct dev",
        "y 2.0.0": "direct",
        "z 1.0.0": "direct dev",
    }
    assert graph.by_ref["npm:x@1.0.0"].path == "b/package-lock.json"


def test_a_lockfile_does_not_cover_a_folder_that_is_no_member(tmp_path):
    files = {
        "package.json": {"dependencies": {"a": "^1"}, "workspaces": ["packages/*", "!packages/out"]},
        "package-lock.json": npm_lock({"dependencies": {"a": "^1"}}, a="1.0.0"),
        **{f"{at}/package.json": {"dependencies": {"a": "^1"}} for at in ("packages/in", "packages/out", "site")},
    }
    assert [one.path for one in graph_of(tmp_path, files).floating] == [
        "packages/out/package.json",
        "site/package.json",
    ]


def test_both_documents_of_a_pnpm_lockfile_are_read(tmp_path):
    lock = """\
        ---
        lockfileVersion: '9.0'
        importers:
          .:
            packageManagerDependencies:
              pnpm: {specifier: 11.0.3, version: 11.0.3}
        packages:
          pnpm@11.0.3: {resolution: {integrity: x}}
        snapshots:
          pnpm@11.0.3: {}
        ---
        lockfileVersion: '9.0'
        importers:
          .:
            dependencies:
              a: {specifier: 'catalog:', version: 1.10.0}
              git: {specifier: ^0.1.0, version: 0.1.5}
        packages:
          a@1.10.0: {resolution: {integrity: x}}
          git@0.1.5: {resolution: {integrity: x}}
        snapshots:
          a@1.10.0: {}
          git@0.1.5: {}
    """
    graph = graph_of(tmp_path, {"pnpm-lock.yaml": lock, "package.json": {"dependencies": {"a": "catalog:"}}})
    assert standings(graph) == {"pnpm 11.0.3": "direct dev", "a 1.10.0": "direct", "git 0.1.5": "direct"}
    assert graph.floating == ()


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        ("^1.2", "1.9", "2.0"),
        ("^0.2.3", "0.2.9", "0.3"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("~1.2.3", "1.2.9", "1.3"),
        ("~1", "1.9", "2"),
        ("1.2.*", "1.2.4", "1.3"),
        (">= 1.0, < 2", "1.5", "2"),
        (">=1 <2", "1.5", "2"),
        ("^1 || ^3", "3.1", "2.1"),
    ],
)
def test_poetry_ranges(tmp_path, constraint, inside, outside):
    def floats(version):
        manifest = f'[tool.poetry.dependencies]\npython = "^3.11"\nMy_Pkg = "{constraint}"\n'
        lock = f'[[package]]\nname = "my-pkg"\nversion = "{version}"\n'
        return floating(graph_of(tmp_path, {"pyproject.toml": manifest, "poetry.lock": lock}))

    assert (floats(inside), floats(outside)) == ({}, {"my-pkg": "production"})


def test_pyproject_without_a_lockfile(tmp_path):
    manifest = """
        [project]
        name = "My.App"
        dependencies = ["a==1.0", "b>=2", "c==1.*", "local", "forked"]
        optional-dependencies = {all = ["my-app[test]", "d"], test = ["e"]}
        [dependency-groups]
        dev = ["f", {include-group = "docs"}]
        [tool.uv.sources]
        local = {path = "../local"}
        forked = {git = "https://git.example/forked", branch = "main"}
    """
    graph = graph_of(tmp_path, {"pyproject.toml": manifest})
    assert standings(graph) == {"a 1.0": "direct"}
    assert floating(graph) == dict.fromkeys(("b", "c", "d", "forked"), "production") | {"e": "dev", "f": "dev"}


def test_a_lockfile_may_lack_only_what_is_for_another_platform(tmp_path):
    manifest = """[project]\ndependencies = ["a", "b; sys_platform == 'win32'", "c; python_version > '3'"]"""
    assert floating(graph_of(tmp_path, {"pyproject.toml": manifest, "requirements.txt": "A==1"})) == {"c": "production"}


def test_a_development_file_fixes_nothing_for_production(tmp_path):
    graph = graph_of(tmp_path, {"requirements.txt": "a\n", "requirements-dev.txt": "a==1\n"})
    assert floating(graph) == {"a": "production"}


def test_includes_constraints_and_circles(tmp_path):
    files = {
        "requirements.txt": "--index-url https://evil.example/simple\n-r deps\\base.txt\n-c pins.txt\nfree\nheld>=1\n",
        "deps/base.txt": "base==1.0\n--requirement=../requirements.txt\n",
        "pins.txt": "Held==1.5\nunused==1\n",
        "requirements-dev.txt": "-r requirements.txt\n-r tools.txt\n",
        "tools.txt": "tool==2 ; python_version > '3'  # why\n# hidden\x0cshown==3\n",
    }
    graph = graph_of(tmp_path, files)
    assert standings(graph) == {
        "base 1.0": "direct",
        "held 1.5": "direct",
        "tool 2": "direct dev",
        "shown 3": "direct dev",
    }
    assert floating(graph) == {"free": "production"}
    assert graph.by_ref["PyPI:base@1.0"].path == "deps/base.txt"


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "NEEDS = ['a==1', 'b']\nsetup(install_requires=NEEDS, extras_require={'test': ['c']})"},
        {"setup.cfg": "[options]\ninstall_requires =\n  a==1\n  b\n[options.extras_require]\ntest = c\n"},
        {"x-1.dist-info/METADATA": "Name: x\nRequires-Dist: a==1\nRequires-Dist: b\nRequires-Dist: c; extra == 'test'"},
        {"Requirements/Base.txt": "a==1\nb", "Requirements/test.txt": "c"},
    ],
)
def test_other_places_that_declare_python_dependencies(tmp_path, files):
    graph = graph_of(tmp_path, files)
    assert (standings(graph), floating(graph)) == ({"a 1": "direct"}, {"b": "production", "c": "dev"})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("package-lock.json", '{"lockfileVersion": 3,\n"packages": {', "invalid JSON at line 2"),
        ("package-lock.json", "[1]", "not a table"),
        ("package-lock.json", '{"hello": 1}', "not this kind of file"),
        ("package-lock.json", '{"packages": {"node_modules/a": {}}}', "has no version"),
        ("package-lock.json", "[" * 100_000, "nested too deeply"),
        ("package.json", '{"dependencies": ["a"]}', "dependencies is not a table"),
        ("pnpm-lock.yaml", "[" * 100_000, "nest"),
        ("pnpm-lock.yaml", "lockfileVersion: &a 9\npackages: *a", "alias"),
        ("pnpm-lock.yaml", "Not Found", "not a table"),
        ("pnpm-lock.yaml", "a: b: c", "invalid YAML at line 1"),
        ("yarn.lock", "<html>Not Found</html>", "line 1"),
        ("yarn.lock", 'a@^1:\n  version "1.0.0"\nb@^1:\n', "has no version"),
        ("yarn.lock", 'a@^1:\n<<<<<<< HEAD\n  version "1.0.0"\n', "merge conflict"),
        ("bun.lock", '{"packages": {"a": []}}', "has no version"),
        ("bun.lockb", b"\0\1", "--save-text-lockfile"),
        ("uv.lock", "[[package]\n", "invalid TOML"),
        ("uv.lock", b"name = '\xe9'", "save it as UTF-8"),
        ("poetry.lock", '[[package]]\nname = "a"\n', "no exact version"),
        ("Pipfile.lock", '{"default": {"a": {"version": ">=1"}}}', "no exact version"),
        ("pyproject.toml", '[project]\ndependencies = ["a = 1"]', "`a` is not valid"),
        ("requirements.txt", "a==1\nb=2\n", "line 2"),
        ("requirements.txt", "-r https://evil.example/r.txt", "includes an address"),
        ("requirements.txt", "-r ../outside.txt", "not a file in the project"),
        ("requirements.txt", "--requirem hidden.txt", "option"),
        ("requirements.txt", "--pre -r hidden.txt", "a line of their own"),
        ("requirements.txt", "# coding: utf-7\n#+AAo-hidden", "declares an encoding"),
        ("setup.py", "setup(install_requires=read())", "computes its dependencies"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, name, content, cause):
    write(tmp_path, {"outside.txt": "secret==1"})
    graph = graph_of(tmp_path / "project", {name: content})
    (problem,) = graph.unread
    assert problem.startswith(name)
    assert cause in problem
    assert "secret" not in repr(graph)


def test_one_entry_with_no_version_does_not_hide_the_others(tmp_path):
    files = {
        "package-lock.json": npm_lock({}, a="1.0.0", b={"peer": True}),
        "Pipfile.lock": {"default": {"c": {"hashes": []}, "d": {"version": "==1"}}},
    }
    graph = graph_of(tmp_path, files)
    assert ([one.name for one in graph.packages], len(graph.unread)) == (["d", "a"], 2)


def test_requirements_fix_the_dependencies_of_a_local_package_that_they_install(tmp_path):
    manifest = '[project]\ndependencies = ["a>=1"]'
    files = {
        "requirements.txt": "-e ./libs/in[x]\na==1",
        "libs/in/pyproject.toml": manifest,
        "out/pyproject.toml": manifest,
    }
    assert [one.path for one in graph_of(tmp_path, files).floating] == ["out/pyproject.toml"]


def test_a_broken_lockfile_does_not_make_its_manifest_float(tmp_path):
    graph = graph_of(tmp_path, {"package.json": {"dependencies": {"a": "^1"}}, "package-lock.json": "{"})
    assert (len(graph.unread), graph.floating) == (1, ())


def test_a_link_out_of_the_project_is_named_and_not_followed(tmp_path):
    write(tmp_path, {"outside.txt": "secret==1", "project/README": ""})
    (tmp_path / "project/requirements.txt").symlink_to(tmp_path / "outside.txt")
    graph = graph_of(tmp_path / "project", {})
    assert (graph.packages, graph.unread) == ((), ("requirements.txt leads out of the project",))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("setup.cfg", "[options]\ninstall-requires =\n    a==1.0\n    b==2.0\n"),
        ("setup.py", 'setup(install_requires="""\n    # pinned\n    a==1.0  # why\n\n    b==2.0\n""")\n'),
        ("setup.py", 'setup(install_requires=("a==1.0  # why", "# none", "b==2.0"))\n'),
        ("setup.py", 'if x:\n setup(install_requires=["a==1.0"])\nelse:\n setup(install_requires=["b==2.0"])\n'),
        ("pyproject.toml", '[tool.flit.metadata]\nrequires = ["a==1.0"]\nrequires-extra = {all = ["b==2.0"]}\n'),
        ("Pipfile", '[packages]\n"a[standard]" = "==1.0"\nb = "==2.0"\n'),
    ],
)
def test_older_and_commented_ways_to_list_python_dependencies(tmp_path, name, content):
    assert standings(graph_of(tmp_path, {name: content})) == {"a 1.0": "direct", "b 2.0": "direct"}


@pytest.mark.parametrize("value", ["\n    file: base.list", "%(base)s"])
def test_a_setup_cfg_that_lists_its_dependencies_elsewhere_does_not_read_as_having_none(tmp_path, value):
    (unread,) = graph_of(tmp_path, {"setup.cfg": f"[options]\ninstall_requires = {value}\n"}).unread
    assert "computes its dependencies" in unread


DYNAMIC = '[project]\nname = "x"\ndependencies = ["a==1"]\ndynamic = ["optional-dependencies"]\n'
FROM_A_FILE = DYNAMIC + '[tool.setuptools.dynamic.optional-dependencies]\n%s = {file = ["more.list"]}\n'


@pytest.mark.parametrize(
    ("name", "content", "stands_for_it"),
    [
        ("setup.py", "setup(install_requires=read(), extras_require={'socks': ['a==1']})", "requirements.txt"),
        ("setup.py", "setup(install_requires=['a==1'], extras_require=read())", "requirements.txt"),
        ("setup.py", "setup(install_requires=['a==1'], **{'extras_require': {}})", "requirements.txt"),
        ("setup.py", "k = dict(install_requires=['a==1'])\nk['install_requires'] += more", "requirements.txt"),
        ("setup.py", "from meta import k\nsetup(extras_require={'socks': ['a==1']}, **k)", "requirements.txt"),
        ("setup.py", "setup(extras_require={'socks': ['a==1'], 'all': read()})", "requirements.txt"),
        ("setup.py", "setup(extras_require={'socks': ['a==1'], **more})", "requirements.txt"),
        ("setup.py", "A = ['a==1']\nsetup(extras_require={'socks': A, 'test': read()})", "requirements-dev.txt"),
        ("setup.cfg", "[options.extras_require]\nsocks = a==1\nall = file: more.list\n", "requirements.txt"),
        ("setup.cfg", "[options.extras_require]\nsocks = a==1\ndev = file: more.list\n", "requirements-dev.txt"),
        ("pyproject.toml", DYNAMIC, "requirements.txt"),
        ("pyproject.toml", FROM_A_FILE % "socks", "requirements.txt"),
        ("pyproject.toml", FROM_A_FILE % "test", "requirements-dev.txt"),
    ],
)
def test_a_written_list_does_not_excuse_a_computed_one_in_the_same_file(tmp_path, name, content, stands_for_it):
    graph = graph_of(tmp_path / "alone", {name: content})
    assert list(graph.unread) == [f"{name} computes its dependencies, and is never run; add a lockfile"]
    assert [one.name for one in graph.packages] == ["a"]
    assert not graph_of(tmp_path / "beside", {name: content, stands_for_it: "b"}).unread


@pytest.mark.parametrize("extras", ["None", "{}", "{'socks': []}"])
def test_empty_extras_are_not_computed_ones(tmp_path, extras):
    assert not graph_of(tmp_path, {"setup.py": f"setup(install_requires=[], extras_require={extras})"}).unread


@pytest.mark.parametrize(
    ("marker", "standing"),
    [
        ("extra == 'dev' or extra == 'server'", "direct"),
        ("sys_platform == 'linux' or extra == 'test'", "direct"),
        ("(sys_platform == 'linux' or extra == 'test')", "direct"),
        ("extra == 'dev' or extra == 'test'", "direct dev"),
        ("(os_name == 'posix' or os_name == 'nt') and extra == 'test'", "direct dev"),
        ("os_name == 'posix' and (extra == 'dev' or extra == 'test')", "direct dev"),
    ],
)
def test_a_wheels_dependency_is_for_development_only_if_nothing_else_brings_it_in(tmp_path, marker, standing):
    files = {"x-1.dist-info/METADATA": f"Name: x\nRequires-Dist: a==1; {marker}"}
    assert standings(graph_of(tmp_path, files)) == {"a 1": standing}


def test_a_source_for_one_platform_takes_a_name_from_the_registry(tmp_path):
    sources = "a = [{index = 'main'}, {git = 'https://git.example/a', rev = '%s'}]" % ("0" * 40)
    files = {"pyproject.toml": f"[project]\ndependencies = ['a==1']\n[tool.uv.sources]\n{sources}\n"}
    assert [one.origin for one in graph_of(tmp_path, files).packages] == ["git"]
