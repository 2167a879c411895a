# Three images, built from the folder above this one:
#   docker build -f deploy/Dockerfile --target head|nvidia|mesa -t farm-TARGET:0.1.0 .
# All the machines of a farm need the same minor version of Python.
ARG PYTHON_IMAGE=python:3.11.13-slim-trixie

FROM ${PYTHON_IMAGE} AS build
COPY . /source
RUN python -m venv /opt/farm && /opt/farm/bin/pip install --no-cache-dir /source

FROM ${PYTHON_IMAGE} AS head
RUN useradd --uid 10001 --home-dir /var/lib/farm --create-home farm
COPY --from=build /opt/farm /opt/farm
ENV PATH=/opt/farm/bin:$PATH FARM_HOME=/var/lib/farm
USER 10001
WORKDIR /var/lib/farm
ENTRYPOINT ["farm"]
CMD ["serve", "--no-adapters"]

# The NVIDIA Container Toolkit mounts the host's driver, which needs these libraries and the graphics capability.
FROM head AS nvidia
USER 0
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libvulkan1 libegl1 libxext6 \
    && rm -rf /var/lib/apt/lists/*
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=graphics,utility
USER 10001
CMD ["doctor"]

# AMD and Intel. The container needs /dev/dri and its group. The driver measured is this image's Mesa, not the host's.
FROM head AS mesa
USER 0
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libvulkan1 mesa-vulkan-drivers \
    && rm -rf /var/lib/apt/lists/*
USER 10001
CMD ["doctor"]
