# Untested: no CI job builds this image. See docs/install.md.
FROM rust:1.95-trixie AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/dunnage --root /installed

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 1000 -g 1000 /app /app/.openclaw
COPY --from=build /installed/bin/dunnage /usr/local/bin/
USER 1000:1000
# With HOME here, a path written as ~/.openclaw/… means the same inside and outside.
ENV HOME=/app
WORKDIR /app
EXPOSE 8787
ENTRYPOINT ["dunnage"]
CMD ["serve", "--listen", "0.0.0.0:8787"]
