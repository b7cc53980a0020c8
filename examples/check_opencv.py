"""OpenCV's functions under kernelvet: kernelvet check examples/check_opencv.py

In OpenCV 5.1, Sobel, exp, log and sqrt pass. filter2D is no exact integer convolution: it works in float32
and rounds where the operator truncates, so it is off by one. `--tolerances relaxed` accepts that.
"""

import cv2
import numpy as np

import kernelvet as kv

IMAGE = {"only": {"border": ["replicate"]}, "where": lambda case: case.src.ndim == 2}
MATRIX = {"dtypes": ["float32"], "where": lambda case: case.src.ndim == 2}


@kv.implementation("convolution", **IMAGE)
def filter2d(src, matrix, scale):
    weights = matrix / (scale or max(1, abs(int(matrix.sum()))))
    return cv2.filter2D(src, -1, weights.astype(np.float32), borderType=cv2.BORDER_REPLICATE)


@kv.implementation("derivative", **IMAGE)
def central_differences(src):
    how = {"ksize": 1, "borderType": cv2.BORDER_REPLICATE}
    return cv2.Sobel(src, cv2.CV_16S, 1, 0, **how), cv2.Sobel(src, cv2.CV_16S, 0, 1, **how)


@kv.implementation("elementwise_unary", only={"function": ["exp"]}, **MATRIX)
def exp(src):
    return cv2.exp(src)


@kv.implementation("elementwise_unary", only={"function": ["log"]}, **MATRIX)
def log(src):
    return cv2.log(src)


@kv.implementation("activation", only={"function": ["sqrt"]}, **MATRIX)
def sqrt(src):
    return cv2.sqrt(src)
