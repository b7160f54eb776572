// The build bundles this into dist/bullmq.cjs, because the packages would add 14 MB to every install.
export { createPostgresBackend, Queue, runMigrations, Worker } from 'bullmq';
