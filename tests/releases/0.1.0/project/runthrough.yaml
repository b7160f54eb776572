reviewers: [lead]
