import os
import subprocess
import sys

PROGRAM = """
from towerline.runtime.tensorflow import tf
from towerline.serving.functions import share_cores

share_cores()
print(tf.config.threading.get_intra_op_parallelism_threads())
tf.config.threading.set_intra_op_parallelism_threads(37)
share_cores()
print(tf.config.threading.get_intra_op_parallelism_threads())
"""


def test_an_operation_gets_half_of_the_cores_unless_the_program_has_chosen():
    environment = {name: value for name, value in os.environ.items() if name != "TF_NUM_INTRAOP_THREADS"}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert output.split() == [str(max(1, os.cpu_count() // 2)), "37"]
