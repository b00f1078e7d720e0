# docker build -t quorum-gateway:0.1.0 .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/quorum/venv/bin:$PATH
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY gateway gateway
RUN python3 -m venv /opt/quorum/venv && pip install --constraint constraints.txt '.[otel,postgres]'

# A preset's models may need torch to be exported. It stays in this stage.
FROM build AS models
ARG MODELS_PRESET
RUN if [ "${MODELS_PRESET:-default}" != default ]; then pip install --constraint constraints.txt '.[export]'; fi \
 && QUORUM_MODELS__PRESET="$MODELS_PRESET" quorum export --out /opt/quorum/models \
 && chmod -R a+rX /opt/quorum/models

FROM ${BASE}
ARG MODELS_PRESET
COPY --from=models /opt/quorum/models /opt/quorum/models
COPY --from=build /opt/quorum/venv /opt/quorum/venv
RUN install -d -o 65532 -g 65532 -m 700 /data
# Only /data (the audit trail) and, with several workers, /tmp are written to.
# XDG_CACHE_HOME moves the default of models.dir. QUORUM_MODELS__DIR would overrule a settings file.
ENV PATH=/opt/quorum/venv/bin:$PATH \
    HOME=/tmp \
    HF_HUB_OFFLINE=1 \
    QUORUM_HOST="*" \
    XDG_CACHE_HOME=/opt \
    XDG_DATA_HOME=/data \
    QUORUM_MODELS__PRESET=$MODELS_PRESET
USER 65532:65532
VOLUME /data
EXPOSE 8400
ENTRYPOINT ["quorum"]
CMD ["serve"]
