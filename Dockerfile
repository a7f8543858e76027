# docker build -t coderefine .
# docker run --rm --user "$(id -u):$(id -g)" -v "$PWD:/project" coderefine optimize shop/cart.py
ARG BASE=python:3.12-slim
FROM ${BASE}

COPY . /source
RUN python3 -m venv /opt/coderefine \
    && /opt/coderefine/bin/pip install --no-cache-dir /source \
    && useradd --uid 1000 --no-create-home coderefine \
    && if ! command -v git; then \
        apt-get update \
        && apt-get install -y --no-install-recommends git \
        && rm -rf /var/lib/apt/lists/*; \
    fi

ENV PATH=/opt/coderefine/bin:$PATH HOME=/tmp
USER 1000
WORKDIR /project
ENTRYPOINT ["coderefine"]
CMD ["--help"]
