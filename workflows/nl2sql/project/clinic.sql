-- A made-up clinic. No row is of a real person.
create schema clinic;
create schema billing;
create schema audit;

create type clinic.procedure_status as enum ('Planned', 'Done', 'Cancelled');

create table clinic.patients (
  id integer primary key,
  code text not null unique,
  born_on date,
  town text,
  tax_code text
);
comment on table clinic.patients is 'One row for each person treated';
comment on column clinic.patients.code is 'The code by which reports name a patient';

create table clinic.wards (id integer primary key, name text not null);

create table clinic."Admissions" (
  id integer primary key,
  patient_id integer not null references clinic.patients,
  ward_id integer not null references clinic.wards,
  "AdmittedOn" date not null,
  "DischargedOn" date,
  reason text
);
comment on table clinic."Admissions" is 'One row for each stay';

create table clinic.procedures (
  id integer primary key,
  patient_id integer not null references clinic.patients,
  name text not null,
  status clinic.procedure_status not null,
  performed_on date not null
);
comment on table clinic.procedures is 'Operations and tests, whether or not they took place';
comment on column clinic.procedures.performed_on is 'For one that is not done, the day that was booked';

create table clinic.diagnoses (
  patient_id integer references clinic.patients,
  made_on date,
  description text,
  primary key (patient_id, made_on)
);

create table billing.charges (
  id integer primary key,
  patient_id integer not null references clinic.patients,
  item text not null,
  amount numeric(9, 2) not null,
  billed_on date not null
);
comment on table billing.charges is 'What was invoiced, often weeks after the care';

create table audit.access_log (at timestamp, patient_id integer, purpose text);

insert into clinic.patients values
  (1, 'P-001', '1958-03-14', 'Forlì', 'TX-8841'),
  (2, 'P-002', '1971-11-02', 'Zürich', 'TX-1207'),
  (3, 'P-003', '1949-07-21', 'Besançon', 'TX-5530'),
  (4, 'P-004', '1983-01-30', 'Forlì', 'TX-9016'),
  (5, 'P-005', '1966-09-09', 'Málaga', 'TX-3378'),
  (6, 'P-006', '1990-05-17', 'Zürich', 'TX-6492'),
  (7, 'P-007', '1975-12-25', null, 'TX-7755');

insert into clinic.wards values (1, 'Cardiology'), (2, 'Surgery'), (3, 'Day hospital');

insert into clinic."Admissions" values
  (1, 1, 1, '2025-02-10', '2025-02-13', 'Planned ablation'),
  (2, 2, 3, '2025-06-03', '2025-06-03', 'Palpitations'),
  (3, 3, 1, '2024-12-30', '2025-01-02', 'Planned ablation'),
  (4, 4, 1, '2025-04-22', '2025-04-22', 'Planned ablation'),
  (5, 5, 1, '2025-12-30', '2026-01-03', 'Syncope'),
  (6, 6, 2, '2025-08-11', '2025-08-15', 'Abdominal pain');

insert into clinic.procedures values
  (1, 1, 'Catheter ablation', 'Done', '2025-02-11'),
  (2, 1, 'Catheter ablation', 'Done', '2025-10-07'),
  (3, 2, 'Cryoablation', 'Done', '2025-06-03'),
  (4, 3, 'Catheter ablation', 'Done', '2024-12-31'),
  (5, 4, 'Catheter ablation', 'Cancelled', '2025-04-22'),
  (6, 5, 'Catheter ablation', 'Done', '2025-12-31'),
  (7, 5, 'Pacemaker implant', 'Done', '2026-01-02'),
  (8, 6, 'Appendectomy', 'Done', '2025-08-12'),
  (9, 7, 'Cryoablation', 'Planned', '2026-01-01'),
  (10, 7, 'Echocardiogram', 'Done', '2025-11-18');

insert into clinic.diagnoses values
  (1, '2024-11-05', 'Atrial fibrillation'),
  (2, '2025-05-20', 'Atrial flutter'),
  (3, '2025-03-01', 'Pericarditis after ablation'),
  (6, '2025-08-11', 'Acute appendicitis'),
  (7, '2025-11-18', 'Atrial fibrillation');

insert into billing.charges values
  (1, 1, 'Catheter ablation', 7400.00, '2025-03-01'),
  (2, 3, 'Catheter ablation', 7400.00, '2025-01-20'),
  (3, 2, 'Cryoablation', 8150.50, '2025-07-01'),
  (4, 6, 'Appendectomy', 3900.00, '2025-09-01'),
  (5, 4, 'Cancellation fee', 120.00, '2025-05-01');

insert into audit.access_log values ('2025-02-12 09:30', 1, 'Review of an ablation');

create view clinic.current_stays as select * from clinic."Admissions" where "DischargedOn" is null;

create materialized view billing.monthly_totals as
  select date_trunc('month', billed_on)::date as month, sum(amount) as total from billing.charges group by 1;
