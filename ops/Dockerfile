# Build from the repository's root: docker build -f ops/Dockerfile .
FROM python:3.11.13-slim-bookworm AS build

# Set it to the CPU index named on PyTorch's install page for an image without CUDA.
ARG PIP_EXTRA_INDEX_URL
RUN python -m venv /opt/freshdex
WORKDIR /src
COPY ops/requirements.txt ./
RUN /opt/freshdex/bin/pip install --no-cache-dir -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY producers producers
COPY worker worker
RUN /opt/freshdex/bin/pip install --no-cache-dir -c requirements.txt .

FROM python:3.11.13-slim-bookworm

# The folders exist so that volumes mounted on them belong to the user.
RUN useradd --create-home --uid 10001 freshdex \
    && install -d -o freshdex -g freshdex /home/freshdex/.cache /home/freshdex/.freshdex
COPY --from=build /opt/freshdex /opt/freshdex
ENV PATH=/opt/freshdex/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/freshdex
ENTRYPOINT ["freshdex"]
CMD ["--help"]
