# The image of `towerline serve`: no KFP, Beam or training libraries. Build it from the top of the repository.

# Any Linux image whose python3 is 3.11 to 3.13 and has venv.
ARG BASE_IMAGE=python:3.11-slim-bookworm
ARG UV=uv==0.14.0

FROM ${BASE_IMAGE} AS build
ARG UV
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir "$UV"
WORKDIR /source
COPY pyproject.toml requirements.lock ./
RUN /opt/uv/bin/uv pip compile --quiet --no-cache --no-header --no-annotate \
    --group serving --constraints requirements.lock -o /requirements.txt
COPY . .
RUN /opt/uv/bin/uv build --quiet --no-cache --wheel --build-constraints requirements.lock --out-dir /wheel

FROM ${BASE_IMAGE}
ENV PATH=/opt/venv/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
EXPOSE 8080
# Add `--root URI`, and a token in TOWERLINE_TOKEN.
ENTRYPOINT ["towerline", "serve", "--host", "0.0.0.0", "--port", "8080"]
COPY --from=build /requirements.txt /opt/install/
ARG UV
RUN useradd --uid 10001 --no-create-home towerline \
    && python3 -m venv /opt/venv && pip install --quiet --no-cache-dir "$UV" \
    && uv pip install --quiet --no-cache --compile-bytecode --python /opt/venv --no-deps -r /opt/install/requirements.txt \
    && pip uninstall --quiet --yes uv
COPY --from=build /wheel /opt/install/
RUN pip install --quiet --no-cache-dir --no-deps /opt/install/*.whl
USER 10001
