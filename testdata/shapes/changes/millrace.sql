CREATE SOURCE accounts (id BIGINT PRIMARY KEY, balance BIGINT, owner TEXT) WITH (connector = 'file', path = :'input', format = 'debezium-json');

SELECT count(*), sum(balance), sum(length(owner)) FROM accounts;
