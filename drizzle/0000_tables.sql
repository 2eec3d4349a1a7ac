CREATE SCHEMA "tallyhook";
