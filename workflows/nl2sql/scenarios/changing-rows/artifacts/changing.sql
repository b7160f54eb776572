select p.code, random() as lot
from clinic.patients p
join clinic.procedures on patient_id = p.id
where name in ('Catheter ablation', 'Cryoablation') and status = 'Done'
