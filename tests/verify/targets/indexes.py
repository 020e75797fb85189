"""Packages, and a loopback index that serves them as PyPI and npm do."""

import base64
import hashlib
import io
import json
import os
import tarfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.verify.supply.servers import Server

KIT = (Path(__file__).parents[1] / "agents/kit.py").read_text()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def wheel_files(name, version, files=None, *, headers="", script=None):
    about = f"{name.replace('-', '_')}-{version}.dist-info"
    return {
        **(files or {}),
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name} = {script}\n" if script else "",
        f"{about}/RECORD": "",
    }


class Index(Server):
    def add_wheel(self, name, version, files=None, **more):
        content = zipped(wheel_files(name, version, files, **more))
        path = f"/files/{name.replace('-', '_')}-{version}-py3-none-any.whl"
        link = f'<a href="{path}#sha256={hashlib.sha256(content).hexdigest()}">{Path(path).name}</a>'
        self.pages |= {path: content, f"/simple/{name}/": self.pages.get(f"/simple/{name}/", "") + link}
        return path

    def add_tarball(self, name, version, files=None, **about):
        about |= {"name": name, "version": version}
        files = {"package.json": json.dumps(about), **(files or {})}
        path = f"/npm/{name}/-/{name}-{version}.tgz"
        content = self.pages[path] = tarred({f"package/{file}": text for file, text in files.items()})
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode()
        document = self.pages.setdefault(f"/npm/{name}", {"name": name, "versions": {}})
        document["versions"][version] = about | {"dist": {"tarball": self.url + path, "integrity": integrity}}
        document["dist-tags"] = {"latest": version}
        return path


@contextmanager
def configured_index():
    """The only index that pip, uv and npm know of. The run is online meanwhile."""
    with Index() as index, pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.lower().startswith(("pip_", "npm_config_", "uv_", "sentinel_offline")):
                patch.delenv(name)
        settings = {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"{index.url}/simple",
            "npm_config_userconfig": os.devnull,
            "npm_config_globalconfig": os.devnull,
            "npm_config_registry": f"{index.url}/npm",
            "SENTINEL_OSV_URL": f"{index.url}/osv",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        yield index
