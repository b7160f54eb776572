# The test image of a component that names no Dockerfile of its own. The context is its tests root.
FROM docker.io/library/python:3.12-slim
RUN pip install --no-cache-dir pytest httpx requests pika
WORKDIR /tests
COPY . .
RUN if [ -f requirements.txt ]; then pip install --no-cache-dir -r requirements.txt; fi
ENV PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
USER 10001
CMD ["python", "-m", "pytest", "-p", "runthrough_pytest", "-p", "no:cacheprovider", "-o", "norecursedirs=.* node_modules __pycache__ venv", "-q", "--tb=short", "--show-capture=no"]
