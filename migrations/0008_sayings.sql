-- What instances have just said with `say`, until event streams have read it.
CREATE TABLE sayings (
    id uuid PRIMARY KEY,
    instance_id uuid NOT NULL REFERENCES instances ON DELETE CASCADE,
    text text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX sayings_instance ON sayings (instance_id, id);
