FROM localhost/stand-in-debian
COPY node /usr/local
# This Node brings its libraries, which it finds by itself. No other program may take them for the system's.
RUN rm /etc/ld.so.conf.d/libc.conf && useradd --uid 1000 --create-home node
