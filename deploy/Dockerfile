# From the repository's root: docker build --file deploy/Dockerfile --tag rowcrew:0.1.0 .

FROM --platform=$BUILDPLATFORM node:22-bookworm-slim AS console
WORKDIR /src/console
COPY console/.npmrc console/package.json console/package-lock.json ./
RUN --mount=type=cache,target=/root/.npm npm ci --ignore-scripts --no-audit --no-fund
COPY console/ ./
RUN npm run build

FROM rust:1.95-bookworm AS program
WORKDIR /src
COPY . .
COPY --from=console /src/console/dist /console
ENV ROWCREW_CONSOLE_DIST=/console
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked --bin rowcrew && strip -o /rowcrew target/release/rowcrew
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=bind,from=console,source=/src/console/node_modules,target=/src/console/node_modules \
    python3 deploy/notices.py >/THIRD-PARTY.txt

# The chart and the Compose file use its shell to wait for services and to copy files.
FROM debian:bookworm-slim
COPY --from=program /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=program /rowcrew /usr/local/bin/
COPY --from=program /src/LICENSE /THIRD-PARTY.txt /usr/share/doc/rowcrew/
# A new volume takes the owner of the folder that it covers.
RUN groupadd --gid 65532 rowcrew \
    && useradd --no-log-init --uid 65532 --gid rowcrew --home-dir /var/lib/rowcrew rowcrew \
    && install -d -o rowcrew -g rowcrew /var/lib/rowcrew /var/lib/rowcrew/blobs /var/lib/rowcrew/tokens /scratch
USER 65532:65532
WORKDIR /var/lib/rowcrew
EXPOSE 7700
ENTRYPOINT ["rowcrew"]
CMD ["--help"]
