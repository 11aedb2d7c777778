# The service's image. From the root of this repository:
#   podman build -f config/service.Containerfile -t YOUR-SERVICE-IMAGE .
FROM python:3.12-slim-bookworm
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /tmp/source/
COPY bot /tmp/source/bot
COPY pacegate /tmp/source/pacegate
COPY runners /tmp/source/runners
RUN pip install --no-cache-dir '/tmp/source[postgres]' && rm -rf /tmp/source \
    && useradd --uid 10001 --home-dir /data pacegate && install -d -o pacegate -m 700 /data
USER 10001
ENV PACEGATE_DATA_DIR=/data PORT=8000
# One glibc heap for all threads. With a heap each, freed memory is seldom returned.
ENV MALLOC_ARENA_MAX=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["pacegate"]
CMD ["serve"]
