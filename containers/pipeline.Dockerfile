# The image of every pipeline step, and of Beam's workers. Build it from the top of the repository.

# Any Linux image whose python3 is 3.11 to 3.13 and has venv.
ARG BASE_IMAGE=python:3.11-slim-bookworm
ARG UV=uv==0.14.0
# Beam's worker launcher is copied from here. Its version must be the lock file's.
ARG BEAM_IMAGE=apache/beam_python3.11_sdk:2.79.0

FROM ${BEAM_IMAGE} AS beam

FROM ${BASE_IMAGE} AS build
ARG UV
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir "$UV"
WORKDIR /source
COPY pyproject.toml requirements.lock ./
# true adds NVIDIA's libraries, at the versions that the locked TensorFlow asks for.
ARG CUDA=false
RUN if [ "$CUDA" = true ]; then echo 'tensorflow[and-cuda]'; fi | /opt/uv/bin/uv pip compile --quiet --no-cache \
    --no-header --no-annotate pyproject.toml - --extra ann --constraints requirements.lock -o /requirements.txt
COPY . .
RUN /opt/uv/bin/uv build --quiet --no-cache --wheel --build-constraints requirements.lock --out-dir /wheel

FROM ${BASE_IMAGE}
# Kubernetes and Vertex AI mount the GPU driver under /usr/local/nvidia.
ENV PATH=/opt/venv/bin:$PATH \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    HOME=/home/towerline \
    HF_HOME=/opt/huggingface \
    PYTHONUNBUFFERED=1 \
    RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
# Beam's runners start the entry point. Pipeline steps bring their own command.
ENTRYPOINT ["/opt/apache/beam/boot"]
WORKDIR /home/towerline
COPY --from=beam /opt/apache/beam /opt/apache/beam
COPY --from=build /requirements.txt /opt/install/
ARG UV
# Dataflow mounts folders that only root may write: build its workers' tag with RUN_AS=0.
ARG RUN_AS=10001
# Kubeflow's launcher copies artifacts to /gcs, /s3 and /minio as the step's user.
RUN useradd --uid 10001 --no-create-home towerline \
    && install -d -o towerline /home/towerline /gcs /s3 /minio "$HF_HOME" \
    && python3 -m venv /opt/venv && pip install --quiet --no-cache-dir "$UV" \
    && uv pip install --quiet --no-cache --compile-bytecode --python /opt/venv --no-deps -r /opt/install/requirements.txt \
    && pip uninstall --quiet --yes uv
COPY --from=build /wheel /opt/install/
# The default text encoder is baked in, so that a run downloads nothing.
RUN pip install --quiet --no-cache-dir --no-deps /opt/install/*.whl \
    && python3 -c "from towerline.text import config, model_files, transformer; transformer.load(model_files.identify(config.TextConfig()))" \
    && chown -R towerline "$HF_HOME" "$HOME"
USER ${RUN_AS}
