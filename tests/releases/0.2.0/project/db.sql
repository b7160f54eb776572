create table towns (name text);
insert into towns values ('Århus'), ('Zürich'), ('Porto');
