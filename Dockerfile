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
# The service writes its address into the data folder, whichever way its port was chosen.
HEALTHCHECK --start-period=60s CMD ["python", "-I", "-c", "import os, urllib.request as r; url = open(os.environ['JOBCLOCK_HOME'] + '/url').read().strip(); r.build_opener(r.ProxyHandler({})).open(url + '/readyz')"]
ENTRYPOINT ["jobclock"]
CMD ["serve"]
