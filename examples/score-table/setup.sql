CREATE TABLE customers (id bigint PRIMARY KEY, name text NOT NULL);
INSERT INTO customers VALUES (100001, 'Ada Byrne'), (100002, 'Ken Ito'), (100003, 'Zoe Marsh');
