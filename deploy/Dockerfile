# From the repository's root: docker build -f deploy/Dockerfile .
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM $BASE AS build
ARG EXTRAS=s3,slack,telegram,timestamps,whatsapp
COPY . /source
RUN python -m venv /opt/soulkeep \
    && /opt/soulkeep/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[$EXTRAS]"

FROM $BASE
ARG EXTRAS=s3
RUN case ",$EXTRAS," in *,ocr,*) \
        apt-get update && apt-get install -y --no-install-recommends tesseract-ocr && rm -r /var/lib/apt/lists/* ;; \
    esac
# A new volume takes the owner of the folder that it covers.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/soulkeep soulkeep \
    && install -d -o soulkeep -g soulkeep -m 700 /var/lib/soulkeep \
        /var/lib/soulkeep/archives /var/lib/soulkeep/erasures /var/lib/soulkeep/keys \
        /var/lib/soulkeep/backups
COPY --from=build /opt/soulkeep /opt/soulkeep
ENV PATH=/opt/soulkeep/bin:$PATH SOULKEEP_HOME=/var/lib/soulkeep
USER 10001
WORKDIR /var/lib/soulkeep
RUN soulkeep fetch-model
EXPOSE 8000
ENTRYPOINT ["soulkeep"]
CMD ["web", "--bind=0.0.0.0:8000"]
