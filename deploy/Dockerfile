# Build from the repository's root: docker build -f deploy/Dockerfile -t pundit-stream:0.2.0 .
FROM python:3.14-slim AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY core core
COPY pundit pundit
COPY stream_app stream_app
# --build-arg EXTRAS=msk adds the login to Amazon MSK.
ARG EXTRAS
RUN python -m venv /opt/pundit && /opt/pundit/bin/pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.14-slim
COPY --from=build /opt/pundit /opt/pundit
# Inside a container, loopback would be out of reach of probes and published ports.
ENV PUNDIT_HTTP__HOST=0.0.0.0
ENV PATH=/opt/pundit/bin:$PATH
# A pundit.toml mounted here is read with no --config.
WORKDIR /etc/pundit
USER 10001:10001
EXPOSE 6066
HEALTHCHECK --interval=10s --start-period=30s CMD ["python", "-c", "import urllib.request as r, os; r.build_opener(r.ProxyHandler({})).open(f\"http://127.0.0.1:{os.environ.get('PUNDIT_HTTP__PORT', 6066)}/healthz\", timeout=5)"]
ENTRYPOINT ["pundit"]
CMD ["worker"]
