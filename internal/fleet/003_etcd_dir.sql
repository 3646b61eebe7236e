-- +goose Up
ALTER TABLE machine_programs ADD COLUMN etcd_dir TEXT NOT NULL DEFAULT '';
