FROM python:3.15-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY requirements.txt ./
RUN python -m venv --without-pip /opt/copydesk \
 && pip --python /opt/copydesk/bin/python install --only-binary :all: -r requirements.txt
COPY pyproject.toml README.md ./
COPY aggregator aggregator
COPY sources sources
COPY digest digest
COPY templates templates
COPY static static
RUN pip --python /opt/copydesk/bin/python install --only-binary :all: -c requirements.txt ".[postgres]"

FROM python:3.15-slim
# The font draws Chinese headlines on share images. It takes 5 MB, where Noto CJK takes 91.
RUN apt-get update \
 && apt-get install -y --no-install-recommends fonts-wqy-microhei \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --home-dir /data --shell /usr/sbin/nologin copydesk \
 && install -d -m 700 -o copydesk -g copydesk /data
COPY --from=build /opt/copydesk /opt/copydesk
ENV PATH=/opt/copydesk/bin:$PATH PYTHONUNBUFFERED=1 COPYDESK_DATA_DIR=/data XDG_CACHE_HOME=/data/cache
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# Not urllib, which would go through HTTP_PROXY.
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["copydesk"]
CMD ["serve", "--bind", "0.0.0.0:8000"]
