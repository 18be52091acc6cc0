# Build it in the folder that `make dist` fills. The program needs nothing else; busybox gives the
# recipes their `sh`, `sleep` and `cp`.
FROM busybox:stable
COPY tpudoctor-linux-x86_64 /usr/local/bin/tpudoctor
COPY notices /usr/share/doc/tpudoctor
ENTRYPOINT ["tpudoctor"]
