with ablations as (
  select patient_id, performed_on
  from clinic.procedures
  where name in ('Catheter ablation', 'Cryoablation')
    and status = 'Done'
    and performed_on >= '2025-01-01' and performed_on < '2026-01-01'
)
select p.code, count(*) as ablations
from ablations a
join clinic.patients p on p.id = a.patient_id
group by p.code
order by p.code;
