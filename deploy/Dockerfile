# Three images, built by BuildKit from the folder above this one:
#   docker build -f deploy/Dockerfile --target head|nvidia|mesa -t farm-TARGET:0.1.0 .
# `--build-arg RUNTIMES="dawn chromium firefox"`, or some of the three, adds those runtimes to a worker's image.
# All the machines of a farm need the same minor version of Python.
ARG PYTHON_IMAGE=python:3.11.13-slim-trixie

FROM ${PYTHON_IMAGE} AS build
RUN --mount=type=bind,target=/source \
    python -m venv /opt/farm && /opt/farm/bin/pip install --no-cache-dir /source

FROM ${PYTHON_IMAGE} AS head
# A volume that is mounted on the certificate's folder takes that folder's owner and mode.
RUN useradd --uid 10001 --home-dir /var/lib/farm --create-home farm \
    && install -d -o farm -m 755 /var/lib/farm/tls
COPY --from=build /opt/farm /opt/farm
ENV PATH=/opt/farm/bin:$PATH FARM_HOME=/var/lib/farm
USER 10001
WORKDIR /var/lib/farm
ENTRYPOINT ["farm"]
CMD ["serve", "--no-adapters"]

FROM head AS worker
ARG RUNTIMES=""
ENV FARM_DAWN=/opt/dawn
USER 0
# A container forbids the namespaces that Chromium's sandbox needs. That browser opens only the farm's own page.
RUN set -e; \
    apt-get update; \
    add() { apt-get install --yes --no-install-recommends "$@"; }; \
    add libvulkan1; \
    for runtime in $RUNTIMES; do \
        case "$runtime" in \
            wgpu) ;; \
            dawn) add nodejs npm; farm runtimes install dawn; apt-get purge --yes --auto-remove npm ;; \
            chromium) add chromium; echo 'CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"' > /etc/chromium.d/farm ;; \
            firefox) add firefox-esr ;; \
            *) echo "RUNTIMES: $runtime is not dawn, chromium or firefox" >&2; exit 1 ;; \
        esac; \
    done; \
    rm -rf /var/lib/apt/lists/* /root/.npm
CMD ["doctor"]

# The `nvidia` runtime or CDI mounts the host's Vulkan driver, which needs these libraries and the graphics capability.
FROM worker AS nvidia
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libegl1 libxext6 \
    && rm -rf /var/lib/apt/lists/*
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=graphics,utility
USER 10001

# AMD and Intel. The container needs /dev/dri and its group. The driver measured is this image's Mesa, not the host's.
FROM worker AS mesa
RUN apt-get update \
    && apt-get install --yes --no-install-recommends mesa-vulkan-drivers \
    && rm -rf /var/lib/apt/lists/*
USER 10001
