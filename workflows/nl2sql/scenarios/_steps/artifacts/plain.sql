select p.code, count(*) as ablations
from clinic.procedures
join clinic.patients p on p.id = patient_id
where name in ('Catheter ablation', 'Cryoablation')
  and status = 'Done'
  and extract(year from performed_on) = 2025
group by p.code
order by p.code;
