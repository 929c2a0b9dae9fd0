from bench.page.writing import write

write()
