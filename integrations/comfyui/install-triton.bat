@echo off
rem Installs triton_winfix into ComfyUI's Python, and runs its setup, which asks before it changes anything.
setlocal
set "PYTHON=%~1"
for %%U in (..\.. ..\..\.. ..\..\..\..) do for %%P in (python_embeded .venv\Scripts venv\Scripts) do (
    if not defined PYTHON if exist "%~dp0%%U\%%P\python.exe" set "PYTHON=%~dp0%%U\%%P\python.exe"
)
if not defined PYTHON goto no_python
for %%W in ("%~dp0triton_winfix-*.whl") do set "WHEEL=%~dp0%%~nxW"

"%PYTHON%" -s -m pip --version >nul 2>&1
if errorlevel 1 "%PYTHON%" -s -m ensurepip
"%PYTHON%" -s -m pip install "%WHEEL%"
if errorlevel 1 goto end
"%PYTHON%" -s -m triton_winfix setup
goto end

:no_python
echo ComfyUI's Python was not found. This folder must be inside ComfyUI's custom_nodes folder.
echo If it is, drag the python.exe that runs ComfyUI onto this file.
cmd /c exit 1

:end
set "STATUS=%errorlevel%"
pause
exit /b %STATUS%
