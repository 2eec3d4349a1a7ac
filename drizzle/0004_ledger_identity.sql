insert into tallyhook.ledger_identity default values;
