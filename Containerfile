FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN make install DESTDIR=/stage PREFIX=/usr/local

FROM debian:bookworm-slim
COPY --from=build /stage/ /
RUN useradd --uid 1001 --home-dir /var/lib/pairmq pairmq && install -d -o pairmq /var/lib/pairmq
USER 1001
ENV PAIRMQ_HOME=/var/lib/pairmq
VOLUME /var/lib/pairmq
EXPOSE 1414
HEALTHCHECK CMD ["chkmqready"]
ENTRYPOINT ["pairmq", "run"]
CMD ["QM1", "--listen", "0.0.0.0:1414"]
