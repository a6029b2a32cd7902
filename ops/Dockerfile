# Build from the repository's root: docker build -f ops/Dockerfile .
# Under Compose, IMAGE_TORCH and IMAGE_BROWSER set the two options.

# `cpu`, or for a GPU one of the CUDA builds that `uv pip install --help` lists, such as `cu130`.
ARG TORCH=cpu
# `yes` adds Playwright and Chromium, for `fetch.method = "browser"`.
ARG BROWSER=no

FROM python:3.11.13-slim-bookworm AS build
ARG TORCH
ARG BROWSER
# Unlike pip, uv knows where each build of torch is published.
RUN pip install --no-cache-dir uv==0.13.15 && python -m venv /opt/freshdex
ENV VIRTUAL_ENV=/opt/freshdex UV_TORCH_BACKEND=$TORCH UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
WORKDIR /src
COPY ops/requirements.txt ops/requirements-dev.txt ./
RUN uv pip install -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY producers producers
COPY worker worker
RUN uv pip install -c requirements.txt -c requirements-dev.txt \
    ".$([ "$BROWSER" != yes ] || echo '[browser]')"

FROM python:3.11.13-slim-bookworm
ARG BROWSER
# git and ssh read repositories, rclone reads drives and buckets, and Tesseract reads scanned pages.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client rclone tesseract-ocr \
        $([ "$BROWSER" != yes ] || echo chromium) \
    && rm -r /var/lib/apt/lists

# The folders exist so that volumes mounted on them belong to the user.
RUN useradd --create-home --uid 10001 freshdex \
    && install -d -o freshdex -g freshdex /home/freshdex/.cache /home/freshdex/.freshdex
COPY --from=build /opt/freshdex /opt/freshdex
ENV PATH=/opt/freshdex/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/freshdex
ENTRYPOINT ["freshdex"]
CMD ["--help"]
