select patient_id, performed_on
from clinic.procedures
where name in ('Catheter ablation', 'Cryoablation')
  and status = 'Done'
  and performed_on >= '2025-01-01' and performed_on < '2026-01-01'
