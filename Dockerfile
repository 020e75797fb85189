FROM python:3.11-slim-bookworm AS build
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source

# The lock also covers development tools, so it is a constraint: what is needed comes at its version, with its hash.
COPY pyproject.toml requirements.lock ./
RUN python -m venv /opt/tools && python -m venv --without-pip /opt/sentinel \
    && sed -n '/^uv==/,/[^\\]$/p' requirements.lock > uv.txt \
    && /opt/tools/bin/pip install --no-cache-dir --require-hashes --requirement uv.txt \
    && /opt/tools/bin/uv pip install --python /opt/tools --require-hashes --constraint requirements.lock \
        "$(grep -o '^hatchling==[0-9.]*' requirements.lock)" \
    && /opt/tools/bin/uv pip install --python /opt/sentinel --require-hashes --constraint requirements.lock \
        --requirement pyproject.toml

COPY README.md LICENSE NOTICE ./
COPY examples/agents examples/agents
COPY src src
RUN /opt/tools/bin/hatchling build --target wheel \
    && /opt/tools/bin/uv pip install --python /opt/sentinel --no-deps dist/*.whl


FROM python:3.11-slim-bookworm
# For the verifier's sandbox. The version is left to Debian, whose archive keeps only the one with the latest fixes.
RUN apt-get update && apt-get install --yes --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 sentinel \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/sentinel --no-create-home --no-log-init sentinel \
    && install --directory --owner 10001 --group 10001 /var/lib/sentinel
COPY --from=build /opt/sentinel /opt/sentinel

ENV PATH=/opt/sentinel/bin:$PATH \
    SENTINEL_HOME=/var/lib/sentinel \
    SENTINEL_CONFIG=/etc/sentinel/sentinel.yaml
USER 10001:10001
WORKDIR /var/lib/sentinel
VOLUME /var/lib/sentinel
EXPOSE 8700
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "-I", "-S", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8700); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["sentinel"]
CMD ["serve", "--host", "0.0.0.0"]
