"""The folders of Cell Ranger ATAC, kallisto, alevin and Parse, laid out as they document them."""

import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from specs import reporting

# Square, so that only the values show a matrix that is read the wrong way round.
COUNTS = np.array([[1, 2, 0], [0, 3, 4], [5, 0, 6]])
CELLS = ["AAAC", "CCGT", "GGTA"]
IDS = ["E1", "E2", "E3"]


@pytest.fixture
def write(tmp_path):
    """Writes a matrix, or lines of text, to a file within the folder `run`."""

    def run(name, contents):
        path = tmp_path / "run" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with (gzip.open if name.endswith(".gz") else open)(path, "wb") as file:
            if isinstance(contents, list):
                file.write("".join(line + "\n" for line in contents).encode())
            elif isinstance(contents, bytes):
                file.write(contents)
            else:
                scipy.io.mmwrite(file, sp.coo_matrix(contents))

    return run


def spec(keys="", file="run", expression="X"):
    entry = f'file = "{file}", dims = ["cell", "gene"]{keys and ", "}{keys}'
    return f"data.X = {{ {entry} }}\n" + reporting(expression)


def check(results, genes, counts=COUNTS, cells=CELLS):
    assert results["r"].tolist() == counts.tolist()
    assert results.labels("r") == [f"{cell},{gene}" for cell in cells for gene in genes]


def test_10x_atac(write, at_start, refusal):
    write("matrix.mtx", COUNTS.T)
    write("barcodes.tsv", CELLS)
    write("peaks.bed", ["# id=sample", "chr1\t10\t20", "chr1\t30\t45", "chrX\t5\t9"])
    check(at_start(spec()), ["chr1:10-20", "chr1:30-45", "chrX:5-9"])
    write("peaks.bed", ["chr1\t10\t20", "chr1\t30\t45", "chrX\t5"])
    assert "expected a chromosome, a start and an end" in refusal(spec())


def test_kallisto(write, at_start, refusal):
    write("cells_x_genes.mtx", COUNTS)
    write("cells_x_genes.barcodes.txt", CELLS)
    write("cells_x_genes.genes.txt", IDS)
    check(at_start(spec()), IDS)
    write("cells_x_genes.genes.names.txt", ["CD4", "", "CD8A"])
    write("cells_x_genes.nascent.mtx", 2 * COUNTS)
    assert "name one of them" in refusal(spec())
    check(at_start(spec(file="run/cells_x_genes.nascent.mtx")), ["CD4", "E2", "CD8A"], 2 * COUNTS)
    write("cells_x_genes.genes.names.txt", ["CD4"])
    assert "it has 1 lines, but there are 3 genes" in refusal(spec(file="run/cells_x_genes.mtx"))


@pytest.mark.parametrize("stored", [COUNTS[:2], COUNTS[:2].T])
def test_the_shape_tells_bustools_from_10x_under_the_same_names(stored, write, at_start):
    write("output.mtx", stored)
    write("output.barcodes.txt", CELLS[:2])
    write("output.genes.txt", IDS)
    check(at_start(spec()), IDS, COUNTS[:2], CELLS[:2])


def test_a_square_matrix_under_those_names_is_refused(write, refusal):
    write("out.mtx", COUNTS[:2, :2])
    write("out.barcodes.txt", CELLS[:2])
    write("out.genes.txt", IDS[:2])
    assert "the matrix is square" in refusal(spec())


def test_alevin(write, at_start, refusal):
    write("alevin/quants_mat.mtx.gz", COUNTS)
    write("alevin/quants_mat_rows.txt", CELLS)
    assert "no quants_mat_cols.txt beside it" in refusal(spec())
    write("alevin/quants_mat_cols.txt", IDS)
    check(at_start(spec()), IDS)
    assert "`layer` does not apply" in refusal(spec('layer = "spliced"'))


def test_alevins_binary_matrix(write, at_start, refusal):
    counts = np.hstack([COUNTS, 0 * COUNTS, COUNTS / 2, COUNTS.T[:, :2]])
    genes = [f"E{i}" for i in range(11)]
    rows = [np.packbits(row > 0).tobytes() + row[row > 0].astype("<f4").tobytes() for row in counts]
    write("alevin/quants_mat.gz", b"".join(rows))
    write("alevin/quants_mat_rows.txt", CELLS)
    write("alevin/quants_mat_cols.txt", genes)
    for file in ("run", "run/alevin/quants_mat.gz"):
        check(at_start(spec(file=file)), genes, counts)
    for wrong in (rows[:2], 2 * rows):
        write("alevin/quants_mat.gz", b"".join(wrong))
        assert "does not hold the 3 cells and 11 genes" in refusal(spec())


def test_alevin_fry_with_unspliced_and_ambiguous_counts(write, at_start, refusal):
    write("alevin/quants_mat.mtx", np.hstack([COUNTS, 10 * COUNTS, 100 * COUNTS]))
    write("alevin/quants_mat_rows.txt", CELLS)
    write("alevin/quants_mat_cols.txt", [id + part for part in ("", "-U", "-A") for id in IDS])
    check(at_start(spec()), IDS, 101 * COUNTS)
    write("gene_id_to_name.tsv", ["E3\tCD8A", "E1\tCD4"])
    for layer, factor in {"spliced": 1, "unspliced": 10, "ambiguous": 100, "total": 111}.items():
        check(at_start(spec(f'layer = "{layer}"')), ["CD4", "E2", "CD8A"], factor * COUNTS)
    assert "one of: spliced, unspliced" in refusal(spec('layer = "nascent"'))


@pytest.mark.parametrize("matrix", ["count_matrix.mtx", "DGE.mtx"])
def test_parse(matrix, write, at_start, refusal):
    wells = ["01_01_05", "01_02_33", "02_11_07"]
    write(matrix, COUNTS)
    write("all_genes.csv", ["gene_id,gene_name,genome", "E1,CD4,hg38", "E2,,hg38", "E3,Cd4,mm10"])
    rows = [f"{well},s1,{reads}" for well, reads in zip(wells, [7, 8, 9], strict=True)]
    write("cell_metadata.csv", ["bc_wells,sample,mread_count", *rows])
    check(at_start(spec()), ["CD4", "E2", "Cd4"], cells=wells)
    check(at_start(spec('genome = "hg38", labels = "id"')), IDS[:2], COUNTS[:, :2], wells)
    assert at_start(spec(expression="mread_count"))["r"].tolist() == [7, 8, 9]
    write("cell_metadata.csv", ["bc_wells,sample,mread_count", *rows[:2]])
    assert "the matrix, cells by genes, has 3 rows" in refusal(spec())
