# suites += 'harm'
