FROM python:3.13-slim

COPY . /tmp/source
RUN pip install --no-cache-dir '/tmp/source[postgres]' \
    && rm -r /tmp/source \
    && useradd --create-home jobclock \
    && install -d -m 0700 -o jobclock /data

USER jobclock
WORKDIR /home/jobclock
ENV JOBCLOCK_HOME=/data JOBCLOCK_HOST=0.0.0.0
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz')"]
ENTRYPOINT ["jobclock"]
CMD ["serve"]
